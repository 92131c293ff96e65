# The block and filesystem collectors' tests are reconciled with fio, and bindfs is their FUSE.
TEST_PACKAGES += fio bindfs
