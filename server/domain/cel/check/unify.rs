//! Works out what the open parameters of types stand for.

use std::cell::Cell;

use super::Type;

/// Each loop can double the size of a type.
const MOST_STEPS: usize = 500_000;

#[derive(Default)]
pub struct Bindings {
    bound: Vec<Option<Type>>,
    /// What the current attempt has replaced.
    replaced: Vec<(usize, Option<Type>)>,
    steps: Cell<usize>,
}

impl Bindings {
    pub fn fresh(&mut self) -> Type {
        self.bound.push(None);
        Type::Parameter(self.bound.len() - 1)
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }

    fn step(&self) -> bool {
        self.steps.update(|steps| steps + 1);
        !self.is_exhausted()
    }

    /// With what is known filled in.
    pub fn resolved(&self, it: &Type) -> Type {
        self.filled(it, &Type::Parameter)
    }

    /// With `dyn` for what is still open.
    pub fn settled(&self, it: &Type) -> Type {
        self.filled(it, &|_| Type::Dyn)
    }

    fn filled(&self, it: &Type, open: &dyn Fn(usize) -> Type) -> Type {
        match it {
            _ if !self.step() => Type::Dyn,
            Type::Parameter(index) => match &self.bound[*index] {
                Some(known) => self.filled(known, open),
                None => open(*index),
            },
            Type::Named(name, parts) => {
                Type::Named(name, parts.iter().map(|part| self.filled(part, open)).collect())
            }
            Type::Dyn | Type::Object(_) => it.clone(),
        }
    }

    /// Whether each given type fits the wanted one. If one does not, nothing is learnt.
    pub fn fit(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        let fits = self.all_fit(given, wanted);
        for (index, before) in std::mem::take(&mut self.replaced).into_iter().rev() {
            if !fits {
                self.bound[index] = before;
            }
        }
        fits
    }

    fn all_fit(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| self.fits(a, b))
    }

    fn fits(&mut self, given: &Type, wanted: &Type) -> bool {
        if let Type::Parameter(index) = wanted {
            let was_bound = self.bound[*index].is_some();
            let fits = self.bind(*index, given);
            if fits || was_bound {
                return fits;
            }
        }
        match (given, wanted) {
            _ if !self.step() => false,
            (Type::Parameter(index), _) => self.bind(*index, wanted),
            (Type::Dyn, _) | (_, Type::Dyn) => true,
            (Type::Named("null_type", _), other) | (other, Type::Named("null_type", _)) => {
                other.may_be_null()
            }
            (Type::Named("type", _), Type::Named("type", _)) => true,
            (Type::Named(name, given), Type::Named(other, wanted)) => {
                name == other && self.all_fit(given, wanted)
            }
            _ => given == wanted,
        }
    }

    /// A parameter that stood for a type comes to stand for the more general of the two.
    fn bind(&mut self, index: usize, it: &Type) -> bool {
        let widened = match self.bound[index].clone() {
            _ if *it == Type::Parameter(index) => return true,
            Some(known) if known == *it => return true,
            Some(known) if self.fits(it, &known) => most_general(it, &known).clone(),
            Some(_) => return false,
            None if self.occurs(index, it) => return false,
            None => it.clone(),
        };
        if !self.occurs(index, &widened) {
            self.replaced.push((index, self.bound[index].replace(widened)));
        }
        true
    }

    fn occurs(&self, index: usize, within: &Type) -> bool {
        match within {
            _ if !self.step() => true,
            Type::Parameter(other) if *other == index => true,
            Type::Parameter(other) => {
                self.bound[*other].as_ref().is_some_and(|known| self.occurs(index, known))
            }
            Type::Named(_, parts) => parts.iter().any(|part| self.occurs(index, part)),
            Type::Dyn | Type::Object(_) => false,
        }
    }
}

pub fn most_general<'t>(first: &'t Type, second: &'t Type) -> &'t Type {
    if is_as_general(first, second) { first } else { second }
}

fn is_as_general(first: &Type, second: &Type) -> bool {
    match (first, second) {
        (Type::Dyn | Type::Parameter(_), _) | (Type::Named("type", _), Type::Named("type", _)) => {
            true
        }
        (Type::Named(name, first), Type::Named(other, second)) => {
            name == other && first.iter().zip(second).all(|(a, b)| is_as_general(a, b))
        }
        _ => first == second,
    }
}
