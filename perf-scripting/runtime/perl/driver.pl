# Runs a script's handlers: driver.pl CALLS QUESTIONS SCRIPT [ARGUMENT...], where the first two are descriptors.

package Ferf::Driver;

use 5.014;
use warnings;
no strict 'refs';

# perf's own needs the interpreter that is linked into perf, so it must never be the one that is found.
BEGIN {
    local @INC = ("$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib", @INC);
    require Perf::Trace::Context;
}

# In place of a batch's length: leave without trace_end.
my $ABANDON = 0xffffffff;

sub main::__ferf_print__ { local ($\, $,); print STDOUT $_[0] }

# Gives undef at the end of the stream.
sub receive {
    my ($socket, $size) = @_;
    my $bytes = '';
    while (length $bytes < $size) {
        my $count = sysread $socket, $bytes, $size - length $bytes, length $bytes;
        next if !defined $count && $!{EINTR};
        return undef if !$count;
    }
    return $bytes;
}

sub load {
    my ($path) = @_;
    if (-f $path && open my $file, '<', $path) {
        $^W = 1 if (readline($file) // '') =~ /^#!.*perl.*\s-[a-z]*w/;
    }
    $0 = $path;
    $path = "./$path" if $path !~ m{^\.{0,2}/};
    package main;
    do $path;
    die $@ if $@;
}

sub subs_of {
    my ($package) = @_;
    return grep { !/::$/ && defined &{"${package}$_"} } keys %$package;
}

# A recording chooses the names that are called, so those of Perl and of its library are not offered.
my %is_built_in = map { ($_, 1) } keys %main::;
my %is_users = map { ($_, 1) } split /:/, $ENV{PERL5LIB} // '';
my @library = grep { !$is_users{$_} } @INC;

sub is_the_scripts {
    my ($package) = @_;
    my $file = $INC{ $package =~ s/::$/.pm/r } // '';
    return !$is_built_in{$package} && !grep { index($file, "$_/") == 0 } @library;
}

sub announce {
    my ($socket) = @_;
    my @names = subs_of('main::');
    for my $package (grep { /::$/ && is_the_scripts($_) } keys %main::) {
        push @names, map { "$package$_" } subs_of($package);
    }
    utf8::is_utf8($_) && utf8::encode($_) for @names;
    my $message = pack 'L/a', pack '(L/a)*', 'ready', map { ($_, 0) } @names;
    while (length $message) {
        my $count = syswrite $socket, $message;
        next if !defined $count && $!{EINTR};
        substr $message, 0, $count // exit(1), '';
    }
}

sub callchain {
    my @values = unpack '(Q5 L/a L/a)*', $_[0];
    my @nodes;
    while (my ($parts, $ip, $start, $end, $binding, $name, $dso) = splice @values, 0, 7) {
        push @nodes, {
            ip => $ip,
            $parts & 1 ? (sym => { start => $start, end => $end, binding => $binding, name => $name }) : (),
            $parts & 2 ? (dso => $dso) : (),
        };
    }
    return \@nodes;
}

my $is_interrupted;

# Makes calls until there are no more. Tells whether the run was not abandoned.
sub dispatch {
    my ($socket) = @_;
    # From here a name without a package is the script's.
    package main;
    while (!$is_interrupted && defined(my $header = Ferf::Driver::receive($socket, 4))) {
        my $length = unpack 'L', $header;
        return 0 if $length == $ABANDON;
        my @calls = unpack '(L/a L/a L/a C)*', Ferf::Driver::receive($socket, $length) // last;
        while (@calls && !$is_interrupted) {
            my $name = shift @calls;
            local *_ = [unpack shift @calls, shift @calls];
            $_[7] = length $_[7] ? Ferf::Driver::callchain($_[7]) : [] if shift @calls;
            &$name;
        }
        die qq{Can't "last" outside a loop block in a handler of $0\n} if @calls && !$is_interrupted;
    }
    return 1;
}

sub run {
    my ($calls, $questions) = map {
        open my $socket, '+<&=', $_ or die "ferf: descriptor $_: $!\n";
        binmode $socket;
        $socket;
    } splice @ARGV, 0, 2;
    load(shift @ARGV);
    main::trace_begin() if defined &main::trace_begin;
    # Ctrl-C ends the calls after the current one, so that trace_end still runs. A second one is the script's.
    $SIG{INT} ||= sub { ($is_interrupted, $SIG{INT}) = (1, 'DEFAULT') };
    announce($questions);
    main::trace_end() if dispatch($calls) && defined &main::trace_end;
}

eval { run(); 1 } or do { print STDERR $@; exit 1 };
