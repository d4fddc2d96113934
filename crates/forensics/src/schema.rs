//! The domain's codes, as OpenAPI describes them. The domain's crates know nothing of OpenAPI.

use strum::VariantArray as _;
use utoipa::openapi::{Object, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

macro_rules! codes {
    ($($name:ident),*) => {$(
        pub(crate) struct $name;

        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                let codes = glassbox_materiality::$name::VARIANTS.iter().map(ToString::to_string);
                Object::builder().schema_type(Type::String).enum_values(Some(codes)).into()
            }
        }
    )*};
}
codes!(Reason, Settlement, State);
