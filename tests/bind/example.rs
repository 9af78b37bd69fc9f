//! `examples/bind`, from each language under each compiler.

use crate::*;

const ANSWERS: &str = "area 12.57\nmean 3.00\nmean of every other 2.00\nhypotenuse 5.00\nlargest 60.00\ntally 3\n\
                       wheel, 3.14 around\nfinalised 1\n";

fn gives_the_same_answers_in_three_languages(compiler: &str) {
    let build = copy_of("examples/bind");
    let bound = bind(&build, &format!("--name shapes --build tally.f geo.f90 -- {compiler} -g"));
    for caller in ["gcc -std=c11 main.c", "g++ -std=c++17 main.cpp"] {
        build.step(&format!("{caller} -g {WARNINGS} {} -o main", link_flags(&bound)));
        assert_eq!(build.step(&format!("{VALGRIND} ./main")).stdout, ANSWERS, "{caller}");
        let checked = build.linklens("check main out/libshapes.so");
        assert!(checked.succeeded() && checked.stderr.starts_with("0 errors, 0 warnings;"), "{checked}");
    }
    assert_eq!(build.step(&format!("{PYTHON} main.py")).stdout, ANSWERS);

    let names = reported(&build, "shapes", "bound", "c");
    let names: Vec<(&str, &str)> = names.iter().map(|(fortran, c)| (fortran.as_str(), c.as_str())).collect();
    let expected = [
        ("geo::area", "geo_area"),
        ("geo::circle%perimeter", "geo_circle_perimeter"),
        ("geo::hypotenuse", "Hypotenuse"),
        ("geo::mean", "geo_mean"),
        ("geo::scale", "geo_scale"),
        ("geo::shape%describe", "geo_shape_describe"),
        ("geo::shape%perimeter", "geo_shape_perimeter"),
        ("tally", "tally_"),
    ];
    assert_eq!(names, expected);
    assert!(reported(&build, "shapes", "skipped", "reason").is_empty());
}

#[test]
fn under_gfortran() {
    gives_the_same_answers_in_three_languages(GFORTRAN);
}

#[test]
fn under_flang() {
    gives_the_same_answers_in_three_languages(FLANG);
}
