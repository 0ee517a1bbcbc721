"""What the interoperability tests share: processes, SDK peers, the proxy and the programs around it."""
