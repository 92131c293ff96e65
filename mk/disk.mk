# The block and filesystem collectors' tests are reconciled with fio.
TEST_PACKAGES += fio
