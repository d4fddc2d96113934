//! Prints the CRDs.

fn main() {
    print!("{}", glassbox_crds::manifests());
}
