"""What the interoperability tests share: SDK peers, the proxy and the programs around it."""
