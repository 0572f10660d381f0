/* A dlfilter for the tests. Its first argument says what it does:
 *   show      prints all that it can learn of the first samples of each kind
 *   changes   keeps the branches that lead to another symbol, as magic-trace's filter does
 *   early     drops every other sample before the built-in filters, and marks the rest
 *   fail-WHEN fails in start, event or stop
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct sample {
	uint32_t size;
	uint16_t ins_lat, p_stage_cyc;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, addr, id, stream_id, period, weight, transaction, insn_cnt, cyc_cnt;
	int32_t cpu;
	uint32_t flags;
	uint64_t data_src, phys_addr, data_page_size, code_page_size, cgroup;
	uint8_t cpumode, addr_correlates_sym;
	uint16_t misc;
	uint32_t raw_size;
	const uint8_t *raw;
	uint64_t branch_count;
	const uint64_t *branches;
	uint64_t chain_count;
	const uint64_t *chain;
	const char *event;
	int32_t machine_pid, vcpu;
};

/* The first version of the structure, which later ones extend. */
struct place {
	uint32_t size, symoff;
	const char *sym;
	uint64_t addr, sym_start, sym_end;
	const char *dso;
	uint8_t binding, is_64_bit, is_kernel;
	uint32_t id_size;
	const uint8_t *id;
	uint8_t filtered;
	const char *comm;
};

struct {
	const struct place *(*resolve_ip)(void *);
	const struct place *(*resolve_addr)(void *);
	char **(*args)(void *, int *);
	int32_t (*resolve_address)(void *, uint64_t, struct place *);
	const uint8_t *(*insn)(void *, uint32_t *);
	const char *(*srcline)(void *, uint32_t *);
	const uint64_t *(*attr)(void *);
	int32_t (*object_code)(void *, uint64_t, void *, uint32_t);
	void *reserved[120];
} perf_dlfilter_fns;
#define host perf_dlfilter_fns

static const char *mode = "";
static int samples;

static int is(const char *name) { return !strcmp(mode, name); }
static const char *or_none(const char *text) { return text ? text : "-"; }

static void bytes(const char *label, const void *start, long count)
{
	printf(" %s=", label);
	for (long i = 0; i < count; i++)
		printf("%02x", ((const uint8_t *)start)[i]);
}

static void show_place(const char *label, const struct place *p)
{
	if (!p)
		return;
	printf("  %s %lx %s+%x %lx-%lx binding=%d %s kernel=%d comm=%s", label, p->addr, or_none(p->sym), p->symoff,
	       p->sym_start, p->sym_end, p->binding, or_none(p->dso), p->is_kernel, or_none(p->comm));
	if (!p->is_kernel)
		printf(" wide=%d", p->is_64_bit);
	bytes("id", p->id, p->id_size);
	puts("");
}

static void show(const struct sample *s, void *context)
{
	struct {
		struct place place;
		uint64_t guard;
	} own = { { .size = sizeof own.place }, 7 };
	uint8_t code[4];
	uint32_t number = 0;

	printf("%s size=%u %d/%d cpu=%d time=%lu ip=%lx addr=%lx id=%lx,%lx period=%lu weight=%lu,%d,%d flags=%x\n",
	       s->event, s->size, s->pid, s->tid, s->cpu, s->time, s->ip, s->addr, s->id, s->stream_id, s->period,
	       s->weight, s->ins_lat, s->p_stage_cyc, s->flags);
	printf("  ipc=%lu/%lu source=%lx phys=%lx pages=%lu,%lu cgroup=%lu mode=%d misc=%x guest=%d,%d config=%lx",
	       s->insn_cnt, s->cyc_cnt, s->data_src, s->phys_addr, s->data_page_size, s->code_page_size, s->cgroup,
	       s->cpumode, s->misc, s->machine_pid, s->vcpu, host.attr(context)[1]);
	bytes("raw", s->raw, s->raw_size);
	bytes("chain", s->chain, 8 * s->chain_count);
	bytes("branches", s->branches, 24 * s->branch_count);
	puts("");
	show_place("ip", host.resolve_ip(context));
	show_place("addr", host.resolve_addr(context));
	if (!host.resolve_address(context, s->ip + 1, &own.place) && own.guard == 7)
		show_place("next", &own.place);
	if (s->ip && !host.resolve_ip(context)->is_kernel) {
		const char *file = host.srcline(context, &number);
		printf("  %s:%u", or_none(file), number);
		const uint8_t *insn = host.insn(context, &number);
		bytes("insn", insn, number);
		bytes("code", code, host.object_code(context, s->ip, code, sizeof code));
		puts("");
	}
}

int start(void **data, void *context)
{
	int count;
	char **arguments = host.args(context, &count);

	*data = &samples;
	mode = count ? arguments[0] : "";
	for (int i = 0; i < count && is("show"); i++)
		printf("argument %s, sample %s\n", arguments[i], host.resolve_ip(context) ? "known" : "unknown");
	return is("fail-start") ? -5 : 0;
}

int filter_event_early(void *data, const struct sample *s, void *context)
{
	++*(int *)data;
	if (!is("early"))
		return 0;
	printf("<%d>", !!host.resolve_ip(context)->filtered);
	return samples % 2;
}

int filter_event(void *data, const struct sample *s, void *context)
{
	if (is("fail-event"))
		return samples == 3 ? -22 : 0;
	if (is("show")) {
		if (samples > 12 && samples % 16)
			return 1;
		show(s, context);
	}
	if (is("changes") && s->addr_correlates_sym) {
		const char *from = host.resolve_ip(context)->sym, *to = host.resolve_addr(context)->sym;
		return from && to && !strcmp(from, to);
	}
	return 0;
}

int stop(void *data, void *context)
{
	if (!is("changes"))
		printf("stop after %d\n", *(int *)data);
	return is("fail-stop") ? -1 : 0;
}

const char *filter_description(const char **details)
{
	*details = "Its argument says\nwhat it does";
	return "A filter for tests";
}
