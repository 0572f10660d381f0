use perf_tracepoint::{Compat, Error, Format, Kernel, Printer};

use crate::{BIG_32, Event, LITTLE, sample};

/// Each line is a `print fmt`, ` => ` and its text.
#[track_caller]
fn check(event: &Event, table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (print_fmt, expected) = line.rsplit_once(" => ").unwrap();
        assert_eq!(event.print(print_fmt), expected, "{print_fmt}");
    }
}

#[test]
fn expressions_are_those_of_c() {
    check(
        &sample(LITTLE),
        r#"
        "%d %d %d", 1 + 2 * 3 - 4, 100 - 10 - 1, 1 << 2 + 1 | 1 & 3 ^ 2 => 3 89 11
        "%d %d %d", REC->ret < 0, REC->ret < 0U, REC->ret < REC->addr => 1 0 0
        "%d %d %d %u", REC->ret / 4, REC->ret % 4, REC->ret >> 1, (unsigned)REC->ret >> 28 => -5 -2 -11 15
        "%d %ld %lu", REC->delta, REC->ret, -REC->flags => -3 -22 4294934523
        "%d %d %d %d", (u8)REC->ret, (s8)200, (bool)REC->flags, (unsigned short)-1 => 234 -56 1 65535
        "%lx %lx %lx", ~0U, ~0UL, 0xffffffff + 1 => ffffffff ffffffffffffffff 0
        "%d %d %d", !REC->kind, REC->kind && 0, REC->flags || REC->counts[9999] => 0 0 1
        "%d %d", REC->kind / (REC->kind - 2), REC->kind ?: 9 => 0 2
        "%s", REC->kind == 1 ? "one" : REC->kind == 2 ? "two" : "many" => two
        "%zu %zu %zu %zu", sizeof(long), sizeof(REC->counts), sizeof REC->counts[0], sizeof(u64 *) => 8 6 2 8
        "%c%c %d", 'a', REC->comm[REC->kind], ((char *)__get_str(path))[1] => as 98
        "%s %x %d", REC->comm + 1, *(u16 *)__get_dynamic_array(buf), (REC)->ent.pid => ash adde 1234
        "%llu", (unsigned long long)(((ktime_t) { .tv64 = REC->addr }).tv64) => 305419896
        "%d %x", (typeof(REC->kind))0x1ff, __fswab16(REC->flags) => 255 580
        "a\tb" "%s\"", "\x41\101" => a	bAA"
    "#,
    );
    check(
        &sample(BIG_32),
        r#""%zu %lx %lu", sizeof(long), -1L, 0 - REC->addr => 4 ffffffff 3989547400"#,
    );
}

#[test]
fn conversions_are_those_of_printf() {
    check(
        &sample(LITTLE),
        r#"
        "[%5d|%-5d|%05d|%+d|% d|%.4d|%7.4d]", REC->ret, REC->ret, REC->ret, 1, 1, REC->ret, 5 => [  -22|-22  |-0022|+1| 1|-0022|   0005]
        "[%#x|%#x|%#08X|%#o|%#o|%o|%.0d]", 0, 255, 255, 8, 0, 8, 0 => [0|0xff|0X0000FF|010|0|10|]
        "%hhd %hu %u %Lu 100%%", 0x1ff, -1, -1, -1LL => -1 65535 4294967295 18446744073709551615 100%
        "[%6s|%-6s|%.2s|%*.*s|%*d]", REC->comm, "ab", REC->comm, 4, REC->kind, __get_str(path), -3, 1 => [  bash|ab    |ba|  /b|1  ]
        "%p %p %pK %ps %s", REC->site, NULL, REC->site, REC->site, REC->site => 0x1010 (nil) 0x1010 0x1010 1010
    "#,
    );
}

#[test]
fn the_macros_of_tracepoints_work() {
    check(
        &sample(LITTLE),
        r#"
        "%s", __print_flags(REC->flags, "|", { 3, "BOTH" }, { 1 << 2, "C" }, { 1, "A" }) => C|A|0x8000
        "[%s]", __print_flags(0, ",", { 0, "NONE" }, { 1, "A" }, { -1, NULL }) => []
        "%-6s.", __print_flags(REC->flags & 5, "", { 1, "r" }, { 4, "x" }) => rx    .
        "%s %s", __print_symbolic(REC->ret, { -22, "EINVAL" }), __print_symbolic(REC->kind, { 1, "A" }, { }) => EINVAL 0x2
        "%s", __print_symbolic(REC->kind, { NET_TX_SOFTIRQ, "NET_TX" }, { 2, "AGAIN" }) => NET_TX
        "%s %s", __print_hex(__get_dynamic_array(buf), __get_dynamic_array_len(buf)), __print_hex_str(REC->comm, 2) => de ad 00 0f 6261
        "%s %s", __print_array(REC->counts, 3, sizeof(u16)), __print_dynamic_array(buf, 2) => {0x1,0x200,0x3} {0xadde,0xf00}
        "%*phD %2phN %*phC", 3, __get_dynamic_array(buf), REC->comm, 99, __get_dynamic_array(buf) => de-ad-00 6261 de:ad:00:0f
        "%s %s %u", jbd2_dev_to_name(8 << 20 | 3), xen_hypercall_name(29), jiffies_to_msecs(REC->kind) => 8:3 (sched_op) 2
        "%s %x", xen_hypercall_name(55), __le16_to_cpup((__le16 *)__get_dynamic_array(buf)) => (arch_7) adde
    "#,
    );
}

#[test]
fn addresses_and_ids_have_the_kernels_notations() {
    let six = |text: &str| text.parse::<std::net::Ipv6Addr>().unwrap().octets();
    let event = Event::new(LITTLE)
        .bytes("u8 mac[6]", &[0, 1, 2, 0xa3, 4, 5])
        .bytes("u32 four", &[10, 0, 2, 15])
        .bytes("u8 six[16]", &six("1:0:0:2::abc"))
        .bytes("u8 mapped[16]", &six("::ffff:1.2.3.4"))
        .bytes("u8 tunnel[16]", &six("fe80::5efe:1.2.3.4"))
        .bytes(
            "u8 id[16]",
            &std::array::from_fn::<u8, 16, _>(|index| index as u8),
        )
        .bytes(
            "u8 near[16]",
            &[2, 0, 0, 80, 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0],
        )
        .dynamic(
            "__data_loc u8[] far",
            &[&[10, 0, 1, 187, 0, 0, 0, 0], &six("::1")[..], &[0; 4]].concat(),
        )
        .dynamic(
            "__data_loc u8[] cdb",
            &[0x2a, 0x20, 0x80, 0, 0, 1, 0, 0, 8, 0],
        )
        .number("unsigned long nodes[1]", 8, 0b1110_0001);
    check(
        &event,
        r#"
        "%pM %pMF %pMR %pm", REC->mac, REC->mac, REC->mac, REC->mac => 00:01:02:a3:04:05 00-01-02-a3-04-05 05:04:a3:02:01:00 000102a30405
        "%pI4 %pi4 %pI4l %pa", &REC->four, &REC->four, &REC->four, &REC->four => 10.0.2.15 010.000.002.015 15.2.0.10 0x0f02000a
        "%pI6 %pi6", REC->six, REC->six => 0001:0000:0000:0002:0000:0000:0000:0abc 00010000000000020000000000000abc
        "%pI6c %pI6c %pI6c", REC->six, REC->mapped, REC->tunnel => 1:0:0:2::abc ::ffff:1.2.3.4 fe80::5efe:1.2.3.4
        "%pISpc %pISpc %pISc", REC->near, __get_sockaddr(far), __get_sockaddr(far) => 127.0.0.1:80 [::1]:443 ::1
        "%pU %pUL", REC->id, REC->id => 00010203-0405-0607-0809-0a0b0c0d0e0f 03020100-0504-0706-0809-0A0B0C0D0E0F
        "%*pbl", 1 << 10, REC->nodes => 0,5-7
        "%s", scsi_trace_parse_cdb(p, __get_dynamic_array(cdb), 10) => lba=2147483649 txlen=8 protect=1
    "#,
    );
}

#[test]
fn statement_expressions_run() {
    check(
        &sample(LITTLE),
        r#"
        "%d", ({ int a = REC->ret; typeof(a) b = 128; a < b ? a : b; }) => -22
        "%d", ({ u8 a = 250, b; b = 3; a += 10; { int a = 9; b *= a; } a + b; }) => 31
        "%s", ({ char *s; switch (REC->kind) { case 1: s = "a"; break; case 2: s = "b"; break; default: s = "c"; } s; }) => b
        "%d", ({ int n = 0; switch (REC->kind) { default: n += 1; case 2: n += 2; case 3: n += 4; break; case 4: n = 9; } n; }) => 6
        "%d", ({ int n = 0; switch (REC->ret) { case 1: n = 5; default: n += 1; if (REC->kind) break; case 2: n += 2; } n; }) => 1
        "%d", ({ __auto_type n = 1; if (REC->ret > 0) n = 2; else if (REC->kind) n = 3; do { extern void f(void); } while (0); n; }) => 3
        "%s", ({ static const char *names[] = { "a", [2] = "c", "d" }; names[REC->kind]; }) => c
        "%d", ({ struct pair both = { .a = 1 }; both.b = REC->kind; both.a + both.b; }) => 3
        "%s!", ({ const char *s = trace_seq_buffer_ptr(p); trace_seq_printf(p, "k%d", REC->kind); if (!REC->kind) trace_seq_puts(p, "no"); trace_seq_putc(p, 0); s; }) => k2!
    "#,
    );
}

#[test]
fn what_only_the_kernel_knows_counts_as_zero_or_is_shown_as_a_call() {
    let print_fmt = r#""%p %lu %s %d %s", (struct page *)vmemmap_base + REC->addr, jiffies + 1,
        decode(REC->ret, REC->site, REC->comm), count(), __print_symbolic(0, { SOME_ENUM, "A" })"#;
    let event = sample(LITTLE);
    assert_eq!(
        event.print(print_fmt),
        "0x12345678 1 decode(-22, 0x1010, bash) count() 0x0"
    );
    let printer = Printer::new(&event.format(print_fmt));
    assert!(
        printer
            .kernel_names()
            .eq(["SOME_ENUM", "count", "decode", "jiffies", "vmemmap_base"])
    );
}

struct Small;

impl Kernel for Small {
    fn symbol(&mut self, address: u64) -> Option<(u64, &[u8])> {
        (0x1000..0x2000)
            .contains(&address)
            .then_some((0x1000, b"schedule"))
    }

    fn string(&mut self, address: u64) -> Option<&[u8]> {
        (address == 0x1010).then_some(b"%s=%03d %llx")
    }
}

fn print_in_kernel(system: &str, text: &str, record: &[u8]) -> String {
    let (format, mut out) = (
        Format::parse(system, text.as_bytes(), LITTLE, Compat::LATEST),
        Vec::new(),
    );
    Printer::new(&format.unwrap())
        .write(record, &mut Small, &mut out)
        .unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_kernel_names_functions_and_strings() {
    let event = sample(LITTLE);
    let text = event.text(r#""%pS %ps %pS %s", REC->site, REC->site, REC->addr, REC->site"#);
    assert_eq!(
        print_in_kernel("demo", &text, &event.record()),
        "schedule+0x10 schedule 0x12345678 %s=%03d %llx"
    );
}

#[test]
fn trace_printk_unpacks_its_arguments() {
    let event = Event::new(LITTLE)
        .number("unsigned long ip", 8, 0x1004)
        .number("const char * fmt", 8, 0x1010)
        .bytes("u32 buf[]", b"");
    let text = event
        .text(r#""%ps: %s", (void *)REC->ip, REC->fmt"#)
        .replace("test", "bprint");
    let record = [
        &event.record(),
        &b"id\0\0"[..],
        &7_u32.to_le_bytes(),
        &(1_u64 << 40).to_le_bytes(),
    ]
    .concat();
    assert_eq!(
        print_in_kernel("ftrace", &text, &record),
        "schedule: id=007 10000000000"
    );
}

#[test]
fn a_probe_can_have_an_array_of_strings() {
    let event = Event::new(LITTLE)
        .bytes("__data_loc char[][2] argv", &[16, 0, 2, 0, 18, 0, 2, 0])
        .bytes("u8 rest[4]", b"a\0b\0");
    check(
        &event,
        r#""{\"%s\",\"%s\"}", __get_str(argv[0]), __get_str(argv[1]) => {"a","b"}"#,
    );
}

#[test]
fn faults_say_where_and_why() {
    for (print_fmt, expected) in [
        (r#""%d"#, "column 1: an unclosed string"),
        (r#""%d", (1 +)"#, "column 11: expected an expression"),
        (r#""%d %s", 1"#, "column 1: the arguments run out at `%s`"),
        (r#""%f", 1"#, "column 1: a bad conversion at `%f`"),
        (
            r#""%d", ({ while (1); })"#,
            "column 10: loops and jumps are not supported",
        ),
        (
            r#""%d", REC->ret = 1"#,
            "column 7: only a local variable can be assigned to",
        ),
    ] {
        let printer = Printer::new(&sample(LITTLE).format(print_fmt));
        assert_eq!(printer.error().unwrap().to_string(), expected);
    }
}

#[test]
fn nesting_and_growth_are_bounded() {
    let nested = |open: &str, close: &str| {
        format!("{}REC->ret{}", open.repeat(20_000), close.repeat(20_000))
    };
    let brackets = [
        ("(", ")"),
        ("- ", ""),
        ("(u8)", ""),
        ("f(", ")"),
        ("{", "}"),
        ("({", ";})"),
        ("a[", "]"),
        ("1?", ":0"),
        ("a=", ""),
    ];
    let chains = [
        ("REC->ret+", ""),
        ("REC->ret?1:", ""),
        ("sizeof ", ""),
        ("(typeof(", "))0"),
    ];
    let doubling = format!("({{ int a = REC->ret; {} a; }})", "a += a;".repeat(100));
    for argument in brackets
        .into_iter()
        .chain(chains)
        .map(|(open, close)| nested(open, close))
        .chain([doubling])
    {
        let printer = Printer::new(&sample(LITTLE).format(&format!(r#""%d", {argument}"#)));
        assert!(
            matches!(printer.error(), Some(Error::Limit { .. })),
            "{argument:.40}: {:?}",
            printer.error()
        );
    }
    assert_eq!(sample(LITTLE).print(r#""%*d", 2000000000, 1"#).len(), 4096);
}

#[test]
fn a_size_too_large_for_a_word_is_the_largest() {
    let list = format!("{}0{}", "{".repeat(6), ", [4095] = 0}".repeat(6));
    let text = sample(LITTLE).print(&format!(r#""%lu", sizeof((int[]){list})"#));
    assert_eq!(text, usize::MAX.to_string());
}

#[test]
fn naming_a_field_does_not_copy_its_declaration() {
    // Copies would take 100 GB.
    let declaration = format!("__data_loc {} char[] wordy", "x".repeat(2 << 20));
    let event = sample(LITTLE).dynamic(&declaration, b"text\0");
    let arguments = ", __get_str(wordy)".repeat(25_000);
    assert_eq!(event.print(&format!(r#""%s"{arguments}"#)), "text");
}
