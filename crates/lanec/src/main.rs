fn main() -> std::process::ExitCode {
    lanec::cli::main()
}
