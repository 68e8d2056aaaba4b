"""Downloads over HTTP and FTP: connections, redirects, byte ranges, robots.txt and the address guard."""
