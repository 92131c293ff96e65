/* Opening the agent's sockets. Each call returns a descriptor or a negative errno. */
#pragma once

#define SOCKET_GROUP "stalldx"

/* Blocking, and giving up on a call after `seconds`. Sets no message. */
int socket_connect(const char *path, int type, int seconds);

/* For this user, root and SOCKET_GROUP. It replaces a socket that nobody listens on. */
int socket_listen_unix(const char *path);

/* `127.0.0.1:9477`, `[::1]:9477`, `localhost:9477`, or `:9477` for every IPv4 address. */
int socket_listen_tcp(const char *address);

/* 0 if socket_listen_tcp() would understand the address. */
int socket_check_address(const char *address);
