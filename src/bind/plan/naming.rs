//! Makes the C names distinct. It runs before anything is selected or withdrawn, so neither changes a name.

use std::collections::BTreeSet;

use super::*;
use crate::bind::input::Library;
use crate::bind::names::Namer;

impl Plan {
    pub(super) fn settle_names(&mut self, library: &Library) {
        let mut namer = Namer::c_global();
        let settle = |namer: &mut Namer, mut names: Vec<&mut String>| {
            let settled = namer.claim_all(&names);
            names.iter_mut().zip(settled).for_each(|(name, settled)| **name = settled);
        };

        // The library's own symbols keep their names.
        let is_own = |it: &Routine| it.direct_symbol.is_some() && (it.declared.label.is_some() || it.module.is_empty());
        let mut own = Vec::new();
        for routine in &mut self.routines {
            if is_own(routine) {
                own.push(&mut routine.c_name);
            }
            own.extend(&mut routine.own_c_name);
        }
        own.extend(self.data.iter_mut().filter_map(|datum| datum.own_c_name.as_mut()));
        own.extend(self.commons.iter_mut().filter(|block| block.withdrawn.is_none()).map(|block| &mut block.c_name));
        settle(&mut namer, own);
        self.cpp_namespace = namer.claim(&self.name);

        // A label of the shim must not capture a symbol of the library, nor repeat a global name of Fortran.
        let modules = library.modules.iter().chain(&library.dependencies);
        let labels = modules.flat_map(|module| module.labels.iter().chain([&module.name])).chain(&library.labels);
        let symbols = self.routines.iter().filter_map(|routine| routine.library_symbol.as_ref());
        let externals = library.externals.iter().map(|procedure| &procedure.id.name);
        let commons = self.commons.iter().map(|block| &block.name);
        let global: BTreeSet<&String> = labels.chain(symbols).chain(externals).chain(commons).collect();
        global.into_iter().for_each(|name| namer.reserve(name));
        namer.reserve(&format!("{}_shim", self.name));

        settle(&mut namer, self.classes.iter_mut().map(|class| &mut class.c_name).collect());
        for id in 0..self.classes.len() {
            let class = &self.classes[id];
            let mut claim =
                |suffix: &str| namer.claim(&format!("{}_{}_{suffix}", class.import.module, class.import.name));
            self.classes[id].functions = ClassFunctions {
                create: (!class.is_abstract).then(|| claim("create")),
                copy: claim("copy"),
                destroy: claim("destroy"),
                cast: class.base.map(|_| claim("cast")),
                upcasts: (self.lineage(id).skip(1))
                    .map(|base| (base, claim(&format!("as_{}", self.classes[base].import.name))))
                    .collect(),
            };
        }
        for turn in [(true, false), (true, true), (false, false), (false, true)] {
            let is_due =
                |it: &&mut Routine| !is_own(it) && !it.is_array_form && (it.is_procedure(), it.owner.is_some()) == turn;
            settle(&mut namer, self.routines.iter_mut().filter(is_due).map(|routine| &mut routine.c_name).collect());
        }
        settle(&mut namer, self.data.iter_mut().filter_map(|datum| Some(&mut datum.constant.as_mut()?.0)).collect());
        settle(&mut namer, self.callbacks.iter_mut().map(|callback| &mut callback.c_name).collect());
        settle(&mut namer, self.routines.iter_mut().filter(|it| it.is_array_form).map(|it| &mut it.c_name).collect());
    }
}
