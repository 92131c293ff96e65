MODULES += sqlite3 libevent_core libevent_extra inih
BUILD_PACKAGES += libsqlite3-dev libevent-dev libinih-dev
