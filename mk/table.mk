# libcsv has no pkg-config file.
LIBS += -lcsv
BUILD_PACKAGES += libcsv-dev
