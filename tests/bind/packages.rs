//! Projects that come in whole, and packages that go out.

use crate::*;

const MANIFEST: &str = "name = \"pond\"\nversion = \"1.2.3\"\n[library]\nsource-dir = \"lib\"\n\
                        [preprocess.cpp]\nmacros = [\"DEPTH=3\"]\n[dependencies]\nreeds.path = \"my reeds\"\n";

fn project() -> Build {
    Build::new([
        ("pond/fpm.toml", MANIFEST),
        (
            "pond/lib/pond.f90",
            "module pond\nuse reeds\ncontains\ncharacter(4) function depth()\nwrite (depth, '(i0)') DEPTH*n\nend\nend\n",
        ),
        ("pond/test/check.f90", "module check\nuse absent\nend\n"),
        ("pond/my reeds/fpm.toml", "name = \"reeds\"\n"),
        ("pond/my reeds/src/reeds.f90", "module reeds\ninclude 'n.inc'\nend\n"),
        ("pond/my reeds/include/n.inc", "integer, parameter :: n = 4\n"),
        ("pond/my reeds/src/more.cpp", "extern \"C\" int *more() { return new int; }\n"),
    ])
}

#[test]
fn a_wheel_of_an_fpm_project_brings_its_runtime() {
    let build = project();
    bind(&build, "--name lib --wheel pond -- gfortran");
    let wheel = build.step("cd out/dist && echo *").stdout;
    assert!(wheel.starts_with("lib-1.2.3-cp310-abi3-manylinux_2_"), "{wheel}");
    build.step(
        "/usr/bin/python3 -m pip install --quiet --no-index --no-deps --target site out/dist/*.whl && rm -r out pond",
    );
    let script = "import lib; print(lib.pond.depth(), *{it.split()[-1] for it in open(\"/proc/self/maps\") if \"libgfortran-\" in it})";
    let printed = build.step(&format!("PYTHONPATH=site /usr/bin/python3 -c '{script}'")).stdout;
    assert!(printed.starts_with("12 ") && printed.contains("/site/lib/.libs/libgfortran-"), "{printed}");
}

#[test]
fn an_r_package_follows_its_sources_and_keeps_a_description_that_was_filled_in() {
    let build = project();
    bind(&build, "--name my_lib --r-package pond/fpm.toml -- gfortran");
    assert!(read(&build, "out/r/my.lib/src/fortran/1_reeds.f90").contains("n = 4"));
    build.step("sed -i '/linklens/d; s/Unknown/Me/' out/r/my.lib/DESCRIPTION");
    bind(&build, "--name my_lib --r-package 'pond/my reeds' -- gfortran");
    assert!(read(&build, "out/r/my.lib/DESCRIPTION").contains("Maintainer: Me"));
    assert_eq!(
        build.step("cd out/r/my.lib && echo man/* src/fortran/*_*").stdout,
        "man/reeds-help.Rd src/fortran/1_reeds.f90\n"
    );
}

#[test]
fn without_the_headers_of_python_the_library_is_still_built() {
    let build = project();
    let run = |flag| build.shell(&format!("PYTHON=false '{}' bind --name lib -o out {flag} pond", common::LINKLENS));
    let (wheel, built) = (run("--wheel"), run("--build"));
    assert!(wheel.status == 2 && wheel.stderr.contains("python3-dev"), "{wheel}");
    assert!(built.succeeded() && built.stderr.contains("python3-dev") && built.stdout.contains("liblib.so"), "{built}");
    assert!(build.shell(&format!("{PYTHON} -c 'import lib'")).stderr.contains("_lib.abi3.so is missing"));
}

#[test]
fn what_cannot_be_packed_is_named() {
    let build = project();
    build.step("mkdir empty far && printf '[dependencies]\\nx.git = \"y\"' >far/fpm.toml");
    build.step("mkdir clash && printf 'preprocess.cpp.macros = \"DEPTH=1\"\\ndependencies.p.path = \"../pond\"' >clash/fpm.toml");
    for (arguments, words) in [
        ("empty", "empty holds no Fortran sources"),
        ("far", "needs x, which is not in far/build/dependencies/x"),
        ("clash", "defines DEPTH=3 where another package has DEPTH=1"),
        ("pond --wheel --package-version v1", "must be numbers"),
        ("pond --r-package -- flang-new-19", "bind with gfortran"),
    ] {
        let done = build.linklens(&format!("bind --name lib -o out {arguments}"));
        assert!(done.status == 2 && done.stderr.contains(words), "{done}");
    }
}
