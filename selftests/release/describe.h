/* SPDX-License-Identifier: GPL-2.0 */
/* For the program that selftests/release/describe writes. */
#include <stddef.h>
#include <stdio.h>

static void print_text(const char *name, const char *value)
{
	printf("constant %s \"%s\"\n", name, value);
}

static void print_number(const char *name, long long value)
{
	printf("constant %s %lld\n", name, value);
}

#define CONSTANT(name) do {								\
	__auto_type value = (name);							\
											\
	_Generic(value, char * : print_text, default : print_number)(#name, value);	\
} while (0)

#define STRUCT(name)	printf("struct %s size %zu\n", #name, sizeof(struct name))
#define OFFSET(name, member) \
	printf("struct %s %s offset %zu", #name, #member, offsetof(struct name, member))
#define SIZE(object)	printf(" size %zu\n", sizeof(object))
