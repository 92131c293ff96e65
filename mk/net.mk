# The network collector's tests make namespaces, shape links and drop packets in them.
TEST_PACKAGES += iproute2 nftables iperf3 ethtool
