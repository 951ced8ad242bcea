//! Linking, libraries, variables, and bytes that are not a module.

use offramp_ir::lower::Variables;
use offramp_ir::{Error, Library, Module, link, parse};

const USER: &str = "
    global @bias global 4 align 4 import
    func @twice(x: i32) -> i32 import
    kernel @k(out: global*) {
    entry:
        bias: i32 = load(4) global* @bias
        y: i32 = call(@twice) bias
        store(4) out, y
        return
    }";

const PROVIDER: &str = "
    global @unused constant 1 align 1
    global @bias global 4 align 4 export = 07
    func @sum(x: i32, y: i32) -> i32 {
    entry:
        z: i32 = add x, y
        return z
    }
    func @twice(x: i32) -> i32 export {
    entry:
        y: i32 = call(@sum) x, x
        return y
    }";

fn link_texts(texts: &[&str]) -> Result<Module, Error> {
    link(texts.iter().map(|text| parse(text).unwrap()))
}

#[test]
fn linking_binds_imports_in_either_order() {
    for texts in [[USER, PROVIDER], [PROVIDER, USER]] {
        let linked = link_texts(&texts).unwrap();
        offramp_ir::verify(&linked).unwrap();
        linked.require_definitions().unwrap();
        assert_eq!((linked.functions.len(), linked.globals.len()), (3, 1));
    }
}

#[test]
fn linking_names_what_is_wrong() {
    assert_eq!(link_texts(&[PROVIDER, PROVIDER]).unwrap_err(), Error::Duplicate("twice".into()));
    let mistyped = "func @twice(x: i64) -> i32 import";
    assert_eq!(link_texts(&[mistyped, PROVIDER]).unwrap_err(), Error::Mismatch("twice".into()));
    assert_eq!(
        link_texts(&[USER]).unwrap().require_definitions(),
        Err(Error::Unresolved("twice".into()))
    );
}

#[test]
fn a_library_brings_only_what_is_used() {
    let bytes = Library::encode(&parse(PROVIDER).unwrap());
    let library = Library::new(&bytes).unwrap();
    assert!(library.exports("twice") && !library.exports("sum"));
    let mut module = parse(USER).unwrap();
    library.resolve(&mut module).unwrap();
    offramp_ir::verify(&module).unwrap();
    assert!(module.functions.iter().all(|func| !func.is_declaration()));
    assert_eq!((module.functions.len(), module.globals.len()), (3, 1));
}

#[test]
fn the_image_of_the_variables_holds_addresses() {
    let text = "global @bytes constant 3 align 1 = 0102\nglobal @pointer global 8 align 8 address(0 @bytes 1)";
    let image = Variables::new(&parse(text).unwrap()).unwrap().image(0x1000);
    assert_eq!(image, [1, 2, 0, 0, 0, 0, 0, 0, 0x01, 0x10, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn damaged_bytes_are_refused_or_valid() {
    let bytes = link_texts(&[USER, PROVIDER]).unwrap().to_bytes();
    for at in 0..bytes.len() {
        assert!(Module::from_bytes(&bytes[..at]).is_err());
        for flipped in [0x01, 0x02, 0x04, 0x10, 0x80] {
            let mut damaged = bytes.clone();
            damaged[at] ^= flipped;
            if let Ok(mut module) = Module::from_bytes(&damaged)
                && offramp_ir::passes::optimize_module(&mut module).is_ok()
            {
                offramp_ir::verify(&module).unwrap();
            }
        }
    }
}

#[test]
fn text_may_have_a_byte_order_mark_and_crlf() {
    let saved = format!("\u{feff}{}", USER.replace('\n', "\r\n"));
    assert_eq!(parse(&saved).unwrap().to_string(), parse(USER).unwrap().to_string());
}
