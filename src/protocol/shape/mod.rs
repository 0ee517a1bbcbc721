//! Checks the params and results of core methods against each revision's schema, and in the same walk
//! whether their values can be used.

mod content;
mod flaws;
mod messages;
mod tasks;

pub use flaws::Flaw;
pub use messages::{check_error, check_params, check_result};

use super::{
    json::{Json, pointer_step},
    revision::Revision,
};

/// Where a message departs from its schema.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub pointer: String,
    pub problem: String,
    /// Given where the shape is right, and only the value is of no use.
    pub flaw: Option<&'static Flaw>,
    /// The value holds the mark of redaction, so in a recording it may not be what was sent.
    pub is_masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Harm {
    /// Every client goes on.
    Slight,
    /// Some real client fails.
    Partial,
    /// The specification is broken so that clients fail.
    Fatal,
}

/// What a message is held to.
#[derive(Clone, Copy)]
struct Bar {
    revision: Revision,
    /// Flaws up to this harm are let through.
    tolerated: Option<Harm>,
}

/// The worst that `walk` finds. It stops at the first fault, so only a flawed message is walked again.
fn worst(revision: Revision, walk: impl Fn(Bar) -> Checked) -> Checked {
    let Err(mut worst) = walk(Bar { revision, tolerated: None }) else { return Ok(()) };
    while let Some(flaw) = worst.flaw
        && let Err(worse) = walk(Bar { revision, tolerated: Some(flaw.harm) })
    {
        worst = worse;
    }
    Err(worst)
}

impl Mismatch {
    fn new(problem: String) -> Box<Self> {
        Box::new(Self { pointer: String::new(), problem, flaw: None, is_masked: false })
    }

    fn absent(name: &str) -> Box<Self> {
        Self::new("is required but absent".into()).under(name)
    }

    #[cold]
    fn unexpected(json: Json, wanted: &str) -> Box<Self> {
        Self::new(format!("is {}, expected {wanted}", json.describe())).about(json)
    }

    #[cold]
    fn about(mut self: Box<Self>, value: Json) -> Box<Self> {
        self.is_masked = memchr::memmem::find(value.source(), super::secrets::MARK.as_bytes()).is_some();
        self
    }

    #[cold]
    fn under(mut self: Box<Self>, step: &str) -> Box<Self> {
        self.pointer = format!("/{}{}", pointer_step(step), self.pointer);
        self
    }
}

pub type Checked = Result<(), Box<Mismatch>>;

enum Shape {
    Any,
    Null,
    Text,
    Flag,
    Integer,
    Number,
    /// A number from 0 to 1.
    Fraction,
    /// An integer from 0 up.
    Count,
    Id,
    Word(&'static [&'static str]),
    List(&'static Shape),
    ShortList(&'static Shape, usize),
    Map(&'static Shape),
    /// Unknown fields are legal.
    Object(&'static [Field]),
    /// An object whose shape one string field selects.
    Tagged(&'static str, &'static [Field]),
    All(&'static [Shape]),
    Either(&'static [Shape]),
    /// The first shape before a revision, the second from it on.
    Changed(&'static Shape, Revision, &'static Shape),
    /// A shape, and a test of the value that has it.
    Usable(&'static Shape, fn(Json) -> Checked),
}

/// A field of an object or a variant of a tagged one, in the revisions that define it.
struct Field {
    name: &'static str,
    shape: &'static Shape,
    required: bool,
    since: Revision,
    until: Revision,
}

const fn optional(name: &'static str, shape: &'static Shape) -> Field {
    Field { name, shape, required: false, since: Revision::V2024_11_05, until: Revision::V2026_07_28 }
}

const fn required(name: &'static str, shape: &'static Shape) -> Field {
    Field { required: true, ..optional(name, shape) }
}

impl Field {
    const fn since(self, since: Revision) -> Self {
        Self { since, ..self }
    }

    const fn legacy(self) -> Self {
        Self { until: Revision::V2025_11_25, ..self }
    }

    const fn modern(self) -> Self {
        self.since(Revision::V2026_07_28)
    }

    fn exists_in(&self, revision: Revision) -> bool {
        self.since <= revision && revision <= self.until
    }

    /// `value` is this field of an object, and may be absent.
    fn check(&self, value: Json, bar: Bar) -> Checked {
        if !self.exists_in(bar.revision) {
            return Ok(());
        }
        if value.exists() {
            return self.shape.check(value, bar).map_err(|mismatch| mismatch.under(self.name));
        }
        if self.required { Err(Mismatch::absent(self.name)) } else { Ok(()) }
    }
}

impl Shape {
    /// Most values are plain leaves, which take less to check than a call of `check_fully` does.
    #[inline(always)]
    fn check(&self, json: Json, bar: Bar) -> Checked {
        match self {
            Self::Text if json.is_string() => Ok(()),
            Self::Flag if json.bool().is_some() => Ok(()),
            Self::Object([]) if json.is_object() => Ok(()),
            _ => self.check_fully(json, bar),
        }
    }

    #[inline(never)]
    fn check_fully(&self, json: Json, bar: Bar) -> Checked {
        let expect = |holds: bool, wanted: &str| if holds { Ok(()) } else { Err(Mismatch::unexpected(json, wanted)) };
        match self {
            Self::Any => Ok(()),
            Self::Null => expect(!json.has_value(), "null"),
            Self::Text => expect(json.is_string(), "a string"),
            Self::Flag => expect(json.bool().is_some(), "a boolean"),
            Self::Integer => expect(json.integer().is_some(), "an integer"),
            Self::Number => expect(json.number().is_some(), "a number"),
            Self::Fraction => expect(json.float().is_some_and(|n| (0.0..=1.0).contains(&n)), "a number from 0 to 1"),
            Self::Count => expect(json.integer().is_some_and(|n| n >= 0), "an integer from 0 up"),
            Self::Id => expect(json.is_string() || json.integer().is_some(), "a string or an integer"),
            Self::Word(words) if words.iter().any(|word| json.is(word)) => Ok(()),
            Self::Word(words) => expect(false, &words.join(" or ")),
            Self::List(item) => {
                expect(json.is_array(), "an array")?;
                json.items().enumerate().try_for_each(|(index, value)| {
                    item.check(value, bar).map_err(|mismatch| mismatch.under(&index.to_string()))
                })
            }
            Self::ShortList(_, most) if json.items().nth(*most).is_some() => {
                Err(Mismatch::new(format!("has more than {most} items")))
            }
            Self::ShortList(item, _) => Self::List(item).check(json, bar),
            Self::Map(member) => {
                expect(json.is_object(), "an object")?;
                json.members().try_for_each(|(key, value)| member.check(value, bar).map_err(|d| d.under(&key)))
            }
            Self::Object(fields) => {
                expect(json.is_object(), "an object")?;
                check_fields(fields, json, bar)
            }
            Self::Tagged(tag, variants) => {
                expect(json.is_object(), "an object")?;
                let (value, defined) =
                    (json.get(tag), variants.iter().filter(|variant| variant.exists_in(bar.revision)));
                let name = value.str().unwrap_or_default();
                if let Some(variant) = defined.clone().find(|variant| variant.name == name) {
                    return variant.shape.check(json, bar);
                }
                let names: Vec<&str> = defined.map(|variant| variant.name).collect();
                Err(Mismatch::unexpected(value, &names.join(" or ")).under(tag))
            }
            Self::All(shapes) => shapes.iter().try_for_each(|shape| shape.check(json, bar)),
            Self::Either(shapes) => {
                // The alternative that got furthest is most likely the one that was meant.
                let mut furthest: Option<Box<Mismatch>> = None;
                for shape in *shapes {
                    let Err(mismatch) = shape.check(json, bar) else { return Ok(()) };
                    let depth = |mismatch: &Mismatch| (mismatch.flaw.is_some(), mismatch.pointer.matches('/').count());
                    furthest = furthest.filter(|best| depth(best) >= depth(&mismatch)).or(Some(mismatch));
                }
                furthest.map_or(Ok(()), Err)
            }
            Self::Changed(before, at, after) => if bar.revision < *at { before } else { after }.check(json, bar),
            Self::Usable(shape, test) => {
                shape.check(json, bar)?;
                match test(json) {
                    Err(mismatch) if mismatch.flaw.map(|flaw| flaw.harm) > bar.tolerated => Err(mismatch.about(json)),
                    _ => Ok(()),
                }
            }
        }
    }
}

fn check_fields(fields: &[Field], json: Json, bar: Bar) -> Checked {
    if fields.is_empty() {
        return Ok(());
    }
    let mut seen = 0_u32;
    for (key, value) in json.members() {
        if let Some(index) = fields.iter().position(|field| field.name == key && field.exists_in(bar.revision)) {
            seen |= 1 << index;
            fields[index].shape.check(value, bar).map_err(|mismatch| mismatch.under(&key))?;
        }
    }
    let mut unseen = fields.iter().enumerate().filter(|(index, _)| seen & (1 << index) == 0).map(|(_, field)| field);
    match unseen.find(|field| field.required && field.exists_in(bar.revision)) {
        Some(field) => Err(Mismatch::absent(field.name)),
        None => Ok(()),
    }
}
