MODULES += libcap
BUILD_PACKAGES += libcap-dev
