// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A software ConnectX. Documentation/model.md describes it. */
#include <err.h>
#include <getopt.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/chance.h"
#include "base/guest.h"
#include "card/profile.h"
#include "firmware/life.h"
#include "pci/vfio_user.h"
#include "transport/wqe.h"

#define USAGE \
	"usage: connectx --socket PATH... [--dual-port] [--profile NAME] [--seed N]\n" \
	"                [--report FILE] [--trace FILE]\n" \
	"       connectx --list-profiles | --describe PROFILE\n" \
	"Exits with 0 after a clean run, 1 after a breach, and 2 when it cannot run."

static int listen_at(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		errx(2, "%s is longer than %zu bytes", path, sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
		err(2, "cannot listen at %s", path);
	return listener;
}

static FILE *create_file(const char *path)
{
	FILE *out = fopen(path, "w");

	if (!out)
		err(2, "cannot write %s", path);
	return out;
}

static void write_report(const struct counters *counters, const char *path)
{
	FILE *out = create_file(path);

	fputs("{\n", out);
	for (size_t opcode = 0; opcode < ARRAY_SIZE(counters->wqes); opcode++)
		if (opcode_name(opcode))
			fprintf(out, "  \"wqe.%s\": %llu,\n", opcode_name(opcode),
				counters->wqes[opcode]);
	for (enum rule rule = 0; rule < RULE_COUNT; rule++)
		if (times_broken(rule))
			fprintf(out, "  \"broken.%s\": %u,\n", rule_name(rule), times_broken(rule));
	counters_print(counters, out);
	fputs("}\n", out);
	fclose(out);
}

static bool breached(void)
{
	for (enum rule rule = 0; rule < RULE_COUNT; rule++)
		if (rule_fails_run(rule) && times_broken(rule))
			return true;
	return false;
}

static u32 parse_seed(const char *text)
{
	char *end;
	u64 seed = strtoull(text, &end, 0);

	if (!*text || *end || seed > MASK(32))
		errx(2, "seed %s is not a number from 0 to %llu", text, MASK(32));
	return seed;
}

static void apply_profile(struct card *card, const char *name)
{
	if (!profile_apply(card, name))
		errx(2, "there is no profile %s; --list-profiles names them", name);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "dual-port", no_argument, NULL, '2' },
		{ "profile", required_argument, NULL, 'p' },
		{ "seed", required_argument, NULL, 'n' },
		{ "report", required_argument, NULL, 'r' },
		{ "trace", required_argument, NULL, 't' },
		{ "list-profiles", no_argument, NULL, 'l' },
		{ "describe", required_argument, NULL, 'd' },
		{}
	};
	const char *profile = "roce", *report = NULL;
	static struct card cards[MAX_FUNCTIONS];
	static struct counters counters;
	int listeners[MAX_FUNCTIONS], option;
	u32 seed = 0, count = 0, ports = 1;
	FILE *trace = NULL;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 's':
			if (count == MAX_FUNCTIONS)
				errx(2, "there is room for %d functions", MAX_FUNCTIONS);
			listeners[count++] = listen_at(optarg);
			break;
		case '2':
			ports = BOND_PORTS;
			break;
		case 'p':
			profile = optarg;
			break;
		case 'n':
			seed = parse_seed(optarg);
			break;
		case 'r':
			report = optarg;
			break;
		case 't':
			trace = create_file(optarg);
			break;
		case 'l':
			profiles_list(stdout);
			return 0;
		case 'd':
			apply_profile(cards, optarg);
			profile_describe(cards, stdout);
			return 0;
		default:
			errx(2, USAGE);
		}
	}
	if (!count || optind < argc)
		errx(2, USAGE);
	if (count != ports && count != 2 * ports)
		errx(2, "%u sockets are not one or two cards of %u ports", count, ports);
	rules_reset(stderr);
	chance_seed(seed);
	for (u32 i = 0; i < count; i++) {
		struct card *card = &cards[i];

		card->index = i;
		card->peer = count > ports ? &cards[i ^ ports] : NULL;
		card->sibling = ports > 1 ? &cards[i ^ 1] : NULL;
		apply_profile(card, profile);
		card->counters = &counters;
		card->trace = trace;
		card->eager = seed % 2;
		memset(card->interrupts, -1, sizeof(card->interrupts));
		life_restart(card);
	}

	vfio_user_serve(cards, listeners, count);
	if (report)
		write_report(&counters, report);
	for (u32 i = 0; i < count; i++)
		life_restart(&cards[i]);
	guest_unmap(0, ~0ULL);
	return breached();
}
