"""What the interoperability and monitoring suites share: processes, plain HTTP and Prometheus."""
