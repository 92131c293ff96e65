/* The agent locks its own code in memory. OpenSSL's goes first and is left out, as few need it. */
SECTIONS {
	.text_of_openssl : {
		*libssl.a:*(.text .text.*) *libcrypto.a:*(.text .text.*)
		locked_code_start = .;
	}
} INSERT BEFORE .text;
