# The block and filesystem collectors' tests.
TEST_PACKAGES += fio
