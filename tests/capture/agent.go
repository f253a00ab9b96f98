// One write, repeated once after any failure. A transport of one's own uses no proxy.
package main

import (
	"log"
	"net/http"
	"net/url"
)

func main() {
	client := http.Client{Transport: &http.Transport{}}
	write := func() error {
		_, err := client.PostForm("https://api.shop.test/notes", url.Values{"text": {"a"}})
		return err
	}
	if write() != nil {
		if err := write(); err != nil {
			log.Fatal(err)
		}
	}
}
