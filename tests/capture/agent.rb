# One write, repeated once after any failure. The connection is set up as stripe-ruby does it:
# with no proxy, and with a store that holds only a file of its own, which is the argument.
require "net/http"
require "openssl"

def write
  store = OpenSSL::X509::Store.new
  store.add_file(ARGV[0])
  connection = Net::HTTP.new("api.shop.test", 443, nil)
  connection.use_ssl = true
  connection.cert_store = store
  connection.post("/notes", "text=a").value
end

begin
  write
rescue StandardError
  write
end
