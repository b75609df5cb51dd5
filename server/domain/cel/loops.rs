//! `all`, `exists`, `map`, `filter` and their kin.

use super::{
    Fault, Run, Val,
    library::sorted_by_key,
    run::{Local, Locals, Outcome, decide},
    syntax::{Fold, Loop},
};

impl<'a> Run<'_, 'a> {
    pub(super) fn each(&self, each: &'a Loop, locals: Locals<'_, 'a>) -> Outcome<'a> {
        let range = self.eval(&each.range, locals)?;
        if !range.is_list() && !range.is_map() {
            return Err(Fault::NoSuchOverload(format!(
                "a loop needs a list or a map, not {}",
                range.type_name()
            )));
        }
        // The loop's first variable and its body's value, unless the filter passes the entry over.
        let turn = |(key, value): (Val<'a>, Val<'a>)| {
            let first =
                Local(if each.pairs || range.is_map() { key } else { value.clone() }, locals);
            let second = Local(value, Some(&first));
            let inner = Some(if each.pairs { &second } else { &first });
            if each.filter.as_ref().map_or(Ok(true), |filter| self.test(filter, inner))? {
                Ok(Some((first.0.clone(), self.eval(&each.body, inner)?)))
            } else {
                Ok::<_, Fault>(None)
            }
        };
        let turns = range.entries().filter_map(|entry| turn(entry).transpose());
        match each.fold {
            Fold::All | Fold::Exists => {
                decide(turns.map(|turn| turn?.1.as_bool()), each.fold == Fold::Exists)
            }
            fold => self.gather(fold, turns.collect::<Result<_, _>>()?),
        }
    }

    fn gather(&self, fold: Fold, turns: Vec<(Val<'a>, Val<'a>)>) -> Outcome<'a> {
        Ok(match fold {
            Fold::ExistsOne => {
                let hits = turns.iter().map(|(_, value)| value.as_bool().map(usize::from));
                Val::Bool(hits.sum::<Result<usize, _>>()? == 1)
            }
            Fold::Map => Val::MadeMap(turns.into()),
            Fold::MapEntries => self.merged(turns.iter().map(|(_, map)| map))?,
            Fold::SortBy => sorted_by_key(self, turns)?,
            Fold::List | Fold::All | Fold::Exists => {
                Val::list(turns.into_iter().map(|(_, value)| value))
            }
        })
    }

    fn merged<'m>(&self, maps: impl Iterator<Item = &'m Val<'a>>) -> Outcome<'a>
    where
        'a: 'm,
    {
        let mut entries: Vec<(Val<'a>, Val<'a>)> = Vec::new();
        for map in maps {
            if !map.is_map() {
                return Err(Fault::NoSuchOverload("transformMapEntry needs maps".into()));
            }
            for (key, value) in map.entries() {
                if self.position(entries.iter().map(|(key, _)| key.clone()), &key)?.is_some() {
                    return Err(Fault::because("insert failed: a key already exists"));
                }
                entries.push((key, value));
            }
        }
        Ok(Val::MadeMap(entries.into()))
    }
}
