//! Names addresses in a binary, a JIT map or the running kernel, or lists all their symbols.
//!
//! ```text
//! cargo run --example lookup                          # this program's own symbols
//! cargo run --example lookup -- /usr/bin/node 1234f0  # file offsets, in hexadecimal
//! cargo run --example lookup -- /tmp/perf-1234.map
//! cargo run --example lookup -- kernel ffffffff81000000
//! ```

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStringExt;
use std::time::Instant;

use perf_symbols::{Demangle, KernelQuery, Loader, LoaderOptions, SymbolTable};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let own_path = std::env::current_exe()?.into_os_string();
    let name = arguments.next().unwrap_or(own_path).into_vec();
    let addresses = arguments
        .map(|text| u64::from_str_radix(&text.to_string_lossy(), 16))
        .collect::<Result<Vec<_>, _>>()?;

    let mut options = LoaderOptions::default();
    options.table_cache = std::env::var_os("TABLE_CACHE").map(Into::into);
    let loader = Loader::new(options);
    let began = Instant::now();
    if name == b"kernel" {
        let mut query = KernelQuery::default();
        query.build_id = perf_buildid::of_running_kernel();
        show(loader.kernel(&query)?.symbols(), &addresses, began)?;
    } else if name.ends_with(b".map") {
        show(loader.jit_map(&name)?.symbols(), &addresses, began)?;
    } else {
        show(loader.binary(&name, None)?.symbols(), &addresses, began)?;
    }
    Ok(())
}

fn show(table: &SymbolTable, addresses: &[u64], began: Instant) -> io::Result<()> {
    eprintln!("{} symbols in {:.2?}", table.len(), began.elapsed());
    let mut out = BufWriter::new(io::stdout().lock());
    for symbol in table.iter().take_while(|_| addresses.is_empty()) {
        let name = symbol.name(Demangle::Full);
        let name = String::from_utf8_lossy(&name);
        writeln!(out, "{:x}-{:x} {name}", symbol.start, symbol.end)?;
    }
    for &address in addresses {
        let place = table.lookup(address).map_or("[unknown]".into(), |symbol| {
            let name = symbol.name(Demangle::Full);
            let name = String::from_utf8_lossy(&name);
            format!("{name}+{:#x}", address - symbol.start)
        });
        writeln!(out, "{address:x} {place}")?;
    }
    out.flush()
}
