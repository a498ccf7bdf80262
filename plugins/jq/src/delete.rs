//! jq's `delpaths`. In jaq's own each deletion shifts what the next path means, and objects lose their order.

use jaq_core::ValT;
use jaq_core::data::JustLut;
use jaq_core::native::{self, Fun};
use jaq_json::{Error, Map, Rc, Val, ValR};

pub fn function() -> Fun<JustLut<Val>> {
    native::run::<JustLut<Val>>(("_delpaths", native::v(1), |call| {
        native::unary(call, |value, paths| {
            let paths: Vec<_> = items(&paths)?.iter().map(items).collect::<Result<_, _>>()?;
            Ok(without(value, &paths)?.unwrap_or_default())
        })
    }))
}

fn items(value: &Val) -> Result<&[Val], Error> {
    if let Val::Arr(items) = value { Ok(items) } else { Err(Error::typ(value.clone(), "array")) }
}

/// None if the value goes as a whole.
fn without(value: Val, paths: &[&[Val]]) -> Result<Option<Val>, Error> {
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(None);
    }
    Ok(Some(match value {
        _ if paths.is_empty() => value,
        Val::Null => value,
        Val::Obj(members) => in_object(Rc::unwrap_or_clone(members), paths)?,
        Val::Arr(items) => in_array(Rc::unwrap_or_clone(items), paths)?,
        other => return Err(Error::typ(other, "array or object")),
    }))
}

fn in_object(members: Map, paths: &[&[Val]]) -> ValR {
    let mut below: Map<&Val, Vec<&[Val]>> = Map::default();
    paths.iter().for_each(|path| below.entry(&path[0]).or_default().push(&path[1..]));
    let kept = members.into_iter().filter_map(|(key, member)| {
        let member = without(member, below.get(&key).map_or(&[], Vec::as_slice)).transpose()?;
        Some(member.map(|member| (key, member)))
    });
    Ok(Val::obj(kept.collect::<Result<_, _>>()?))
}

fn in_array(items: Vec<Val>, paths: &[&[Val]]) -> ValR {
    // Indexing the positions themselves gives jaq's reading of negative numbers and slices.
    let positions: Val = (0..items.len()).map(Val::from).collect();
    let mut below = vec![Vec::new(); items.len()];
    for path in paths {
        let (mut chosen, mut rest) = (positions.clone(), *path);
        while let (Val::Arr(_), [key, deeper @ ..]) = (&chosen, rest) {
            (chosen, rest) = (chosen.index(key)?, deeper);
        }
        let chosen = self::items(&chosen).unwrap_or(std::slice::from_ref(&chosen));
        chosen.iter().filter_map(jaq_std::ValT::as_isize).for_each(|position| below[position as usize].push(rest));
    }
    items.into_iter().zip(below).filter_map(|(item, paths)| without(item, &paths).transpose()).collect()
}
