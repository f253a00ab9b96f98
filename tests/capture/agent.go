// One write, repeated once after any failure. Every Go client that uses no proxy ends in net.Dial,
// and net/http would take several times as long to compile.
package main

import "net"

func write() error {
	line, err := net.Dial("tcp", "api.shop.test:80")
	if err != nil {
		return err
	}
	defer line.Close()
	line.Write([]byte("POST /notes HTTP/1.1\r\nHost: api.shop.test\r\n" +
		"Content-Length: 6\r\n\r\ntext=a"))
	_, err = line.Read(make([]byte, 4096))
	return err
}

func main() {
	if write() != nil && write() != nil {
		panic("the write failed twice")
	}
}
