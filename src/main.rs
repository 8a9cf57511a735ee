fn main() -> std::process::ExitCode {
    understudy::main_with(std::env::args_os()).into()
}
