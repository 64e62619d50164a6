// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>

#include "base/rules.h"

/* One fault tends to repeat on every I/O. */
#define REPORTS_PER_RULE 8
#define DUMP_LIMIT 512

static const struct {
	const char *name;
	const char *text;
} rules[RULE_COUNT] = {
	[RULE_DMA_ADDRESS] = { "dma-address", "the card reaches only mapped guest memory" },
	[RULE_REGISTER] = { "register", "only real registers are written, whole" },
	[RULE_COMMAND_KNOWN] = { "command-known", "a command is one that the card has" },
	[RULE_COMMAND_FORMAT] = { "command-format", "a command's lengths and mailboxes add up" },
	[RULE_COMMAND_ORDER] = { "command-order", "the card is enabled, given pages, then used" },
	[RULE_RESERVED_BITS] = { "reserved-bits", "reserved bits are zero" },
	[RULE_FIELD_VALUE] = { "field-value", "a field holds a value that is defined for it" },
	[RULE_CAPABILITY] = { "capability", "a request stays within the card's capabilities" },
	[RULE_OBJECT_EXISTS] = { "object-exists", "every number names a live object" },
	[RULE_OBJECT_IN_USE] = { "object-in-use", "an object outlives those that name it" },
	[RULE_OBJECT_LEAK] = { "object-leak", "every object is destroyed before teardown" },
	[RULE_MEMORY_OVERLAP] = { "memory-overlap", "live rings and records do not overlap" },
	[RULE_MEMORY_FREED] = { "memory-freed", "a ring or record is freed after its object" },
	[RULE_RING_INITIALISED] = { "ring-initialised", "a new CQ or EQ holds no valid entry" },
	[RULE_QP_TRANSITION] = { "qp-transition", "a transition starts from its own state" },
	[RULE_QP_OPTIONAL_MASK] = { "qp-optional-mask",
				    "optional fields suit the transition and the QP type" },
	[RULE_RATE_ENTRY] = { "rate-entry", "a rate entry is set for as long as a queue uses it" },
	[RULE_ROCE_PATH] = { "roce-path", "a path has a GID entry, a MAC and a valid UDP port" },
	[RULE_RECORD_RANGE] = { "record-range", "a record neither goes back nor laps its ring" },
	[RULE_RECORD_STALE] = { "record-stale", "a QP's records are zero when it leaves RESET" },
	[RULE_RECORD_FIRST] = { "record-first", "the record covers a WQE before its doorbell" },
	[RULE_DOORBELL_BYTES] = { "doorbell-bytes", "a doorbell is the start of a new WQE" },
	[RULE_DOORBELL_UAR] = { "doorbell-uar", "a doorbell goes to the queue's own UAR" },
	[RULE_DOORBELL_MISSING] = { "doorbell-missing", "the last WQE of a post is rung" },
	[RULE_SEND_STATE] = { "send-state", "nothing is posted to a send queue before RTS" },
	[RULE_WQE_HEADER] = { "wqe-header", "a WQE carries its own counter and queue number" },
	[RULE_WQE_SIZE] = { "wqe-size", "a WQE's segments add up to a size within the limit" },
	[RULE_WQE_OPCODE] = { "wqe-opcode", "an opcode and its flags suit the QP type" },
	[RULE_WQE_STABLE] = { "wqe-stable", "a WQE does not change until it is completed" },
	[RULE_DATA_LENGTH] = { "data-length",
			       "no data segment is empty, and a short receive list is terminated" },
	[RULE_SRQ_LINKS] = { "srq-links", "an SRQ's links lead through free entries" },
	[RULE_EQ_OVERRUN] = { "eq-overrun", "an EQ's consumer index keeps up" },
	[RULE_UMR_ALLOWED] = { "umr-allowed", "the key and the QP both allow a UMR" },
	[RULE_UMR_MASK] = { "umr-mask", "a UMR changes only fields that the card lets it" },
	[RULE_UMR_LIST] = { "umr-list", "translations are aligned units that fit the key" },
	[RULE_UMR_FENCE] = { "umr-fence", "a registration has the fence that the card names" },
	[RULE_FENCE_AFTER_UMR] = { "fence-after-umr",
				   "the WQE after a registration has the small fence" },
	[RULE_SIGNATURE] = { "signature",
			     "a signature key has a whole BSF, and PSVs that are set" },
	[RULE_STEERING] = { "steering",
			    "an entry suits its group, and tables lead to higher levels" },
	[RULE_FAULT_RESUME] = { "fault-resume", "a page fault is answered once, in its own terms" },
	[RULE_BOND_ORDER] = { "bond-order",
			      "port 1 nests a bond's three parts, and bonds only without QPs" },
	[RULE_CONTEXT] = { "context", "a command has a live uid, which is that of its object" },
	[RULE_DCT_DRAINED] = { "dct-drained", "a DCT is drained once, and then destroyed" },
	[RULE_KEY_EXPOSED] = { "key-exposed", "no process can enable a key with unloaded pages" },
	[RULE_KEY_ACCESS] = { "key-access", "an access suits its key's tag, PD, range and rights" },
	[RULE_KEY_STATE] = { "key-state", "a UMR finds its key free or live, as it asks" },
	[RULE_MESSAGE] = { "message", "a message suits both QPs and the receive that takes it" },
	[RULE_DELIVERY] = { "delivery", "the peer takes a message before the retries run out" },
	[RULE_CQ_OVERRUN] = { "cq-overrun", "a CQ has room for every completion" },
	[RULE_PROTECTION] = { "protection", "a block's guard and tags are the expected ones" },
	[RULE_UAR_IN_USE] = { "uar-in-use", "a UAR is freed after the queues that ring on it" },
	[RULE_FAULT_FAILED] = { "fault-failed", "the pages of an access can be brought in" },
	[RULE_BY_PROCESS] = { "by-process", "a process's commands and queues keep the rules too" },
};

static unsigned int counts[RULE_COUNT], counts_in_step[RULE_COUNT];
static FILE *out;

const char *rule_name(enum rule rule)
{
	return rules[rule].name;
}

bool rule_fails_run(enum rule rule)
{
	return rule < RULE_KEY_ACCESS;
}

unsigned int times_broken(enum rule rule)
{
	return counts[rule];
}

void rules_reset(FILE *log)
{
	memset(counts, 0, sizeof(counts));
	memset(counts_in_step, 0, sizeof(counts_in_step));
	out = log;
}

void rules_begin_step(const char *name)
{
	memset(counts_in_step, 0, sizeof(counts_in_step));
	fprintf(out, "STEP %s\n", name);
	fflush(out);
}

static void dump(const u8 *bytes, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		if (at % 16 == 0)
			fprintf(out, "  %03zx:", at);
		fprintf(out, at % 4 ? "%02x" : " %02x", bytes[at]);
		if (at % 16 == 15 || at == length - 1)
			fputc('\n', out);
	}
}

void broken(enum rule rule, struct culprit culprit, const char *format, ...)
{
	enum rule meant = rule;
	va_list arguments;

	if (culprit.may_be_a_process && rule_fails_run(rule))
		rule = RULE_BY_PROCESS;
	counts[rule]++;
	if (++counts_in_step[rule] > REPORTS_PER_RULE)
		return;

	fprintf(out, "%s of %s: %s %#x: ", rule_fails_run(rule) ? "BREACH" : "consumer error",
		rules[rule].name, culprit.kind, culprit.number);
	va_start(arguments, format);
	vfprintf(out, format, arguments);
	va_end(arguments);
	fprintf(out, "\n  rule: %s\n", rules[meant].text);
	dump(culprit.bytes, MIN(culprit.length, DUMP_LIMIT));
	fflush(out);
}
