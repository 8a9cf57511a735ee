/// A preset makes and frees many small values for each row, which this does in half the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    understudy::main_with(std::env::args_os()).into()
}
