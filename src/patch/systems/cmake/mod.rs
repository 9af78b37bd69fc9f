//! CMake. A dependency goes on the target that uses it, by the name of a target wherever there is one.

mod listfile;
mod model;
mod site;

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::listing::{self, Home, Listed};
use super::{library_key, packages, reaches_compile};
use crate::patch::document::{Draft, Joiner, Splice, relative};
use crate::patch::tree::{Fault, resolved};
use crate::report::cure::{Change, Library};
use crate::search::sources::headers_naming;
use crate::search::{is_same_file, library_name};
use crate::source;
use crate::text::distinct;
use crate::toolchain::driver::Language;
use crate::watch::record::Record;
pub use model::configure;
use model::{Event, Model, Target};
use site::{Site, quoted};

const SOURCES: [&str; 3] = ["add_library", "add_executable", "target_sources"];

pub fn source_folder(top: &Path) -> Option<PathBuf> {
    model::cached(top, "CMAKE_HOME_DIRECTORY").map(Into::into)
}

/// A target's own objects come first in its link.
pub fn target_of(link: &Record) -> Option<String> {
    let objects =
        link.shown_words.iter().filter(|it| it.contains("CMakeFiles/") && it.trim_end_matches('\'').ends_with(".o"));
    objects.flat_map(|it| it.split('/')).find_map(|it| it.strip_suffix(".dir")).map(Into::into)
}

/// One way to name a library.
#[derive(Clone)]
struct Item {
    word: String,
    package: Option<&'static str>,
}

fn plain(word: impl Into<String>) -> Item {
    Item { word: word.into(), package: None }
}

struct Project<'a> {
    fault: &'a Fault<'a>,
    model: &'a Model,
    top: &'a Path,
    /// The target whose link this is.
    linked: &'a Target,
}

pub fn drafts(fault: &Fault, top: &Path, change: &Change) -> Option<Vec<Draft>> {
    let model = fault.tree.model(top, || Model::load(fault.tree, fault.builder(), top))?;
    let project = Project { fault, model: &model, top, linked: model.maker(&fault.output())? };
    let linked = || Site::of(&model, project.linked, false);
    let one = |splice: Splice| vec![splice.into()];
    Some(match change {
        Change::Link(libraries) => {
            // `$<TARGET_OBJECTS>` takes a library's objects without its dependencies.
            let is_of_objects = project.users().iter().any(|it| it.kind == "OBJECT_LIBRARY");
            let on_link = is_of_objects.then(|| project.link(&[project.linked], libraries));
            [project.link(&project.users(), libraries), on_link.unwrap_or_default()].concat()
        }
        Change::Include(source) => project.include(source.as_ref())?,
        Change::Depends(user, library) => {
            let name = library_name(library.as_ref()).map(Into::into);
            let user = model.maker(user.as_ref()).filter(|it| it.is_library())?;
            project.link(&[user], &[Library { file: library.clone(), name }])
        }
        Change::Order(words) => project.order(words)?,
        Change::BuildFirst(name) => {
            let file = model.targets.iter().flat_map(|it| &it.artifacts).find(|it| library_name(it) == Some(name))?;
            project.replace(&|it| is_spelling(it, &format!("-l{name}")), &[file.display().to_string()])?
        }
        Change::SearchIn(folder) => project.search_in(folder.as_ref())?,
        Change::RunPath { folder, is_inherited: false } => {
            one(linked()?.property("BUILD_RPATH", &project.path(project.linked, folder.as_ref())))
        }
        Change::Replace(old, new) => project.replace(&|it| old.len() == 1 && is_spelling(it, &old[0]), new)?,
        Change::LinkFlags(old, new) if !old.is_empty() && project.has_flag(old) => {
            project.replace(&|it| old.iter().any(|old| it.starts_with(old)), new)?
        }
        Change::LinkFlags(_, new) => project.link_flags(new)?,
        Change::CompileFlags(_, new) if new == &["-fPIC"] => {
            project.on_users(|it| it.property("POSITION_INDEPENDENT_CODE", "ON"))?
        }
        Change::CompileFlags(old, new) => (project
            .replace(&|it| old.iter().any(|old| it.starts_with(old) || format!("-D{it}").starts_with(old)), new))
        .or_else(|| {
            project.on_users(|it| it.command("target_compile_options", &format!("PRIVATE {}", new.join(" "))))
        })?,
        Change::Driver { is_cxx } => {
            let language = if *is_cxx { "CXX" } else { "Fortran" };
            vec![Draft::of(
                project.enable(language).into_iter().chain([linked()?.property("LINKER_LANGUAGE", language)]),
            )]
        }
        Change::RunPath { .. } | Change::Source(_) => return None,
    })
}

/// True if CMake makes this argument of the command from that value.
fn is_spelling(value: &str, argument: &str) -> bool {
    value == argument
        || argument.strip_prefix("-l") == Some(value)
        || argument.strip_prefix("-Wl,").is_some_and(|it| value.strip_prefix("LINKER:") == Some(it))
}

fn language_of(source: &Path) -> Option<&'static str> {
    Language::of_file(source).map(|it| match it {
        Language::C => "C",
        Language::Cxx => "CXX",
        Language::Fortran => "Fortran",
        Language::Assembly => "ASM",
    })
}

impl<'a> Project<'a> {
    /// A library that the project does not build has its needs met by the target that links it.
    fn users(&self) -> Vec<&'a Target> {
        let mut users = Vec::from_iter(self.fault.users.iter().map(|it| self.model.maker(it).unwrap_or(self.linked)));
        users.extend(users.is_empty().then_some(self.linked));
        users.sort_by_key(|it| &it.name);
        users.dedup_by_key(|it| &it.name);
        users
    }

    fn on_users(&self, edit: impl Fn(&Site) -> Splice) -> Option<Vec<Draft>> {
        let makers = self.fault.users.iter().map(|it| self.model.maker(it)).collect::<Option<Vec<_>>>()?;
        let targets = if makers.is_empty() { vec![self.linked] } else { self.users() };
        let splices = targets.into_iter().map(|it| Some(edit(&Site::of(self.model, it, false)?)));
        Some(vec![Draft::of(splices.collect::<Option<Vec<_>>>()?)])
    }

    fn path(&self, target: &Target, path: &Path) -> String {
        let source = source_folder(self.top).and_then(|it| it.canonicalize().ok()).unwrap_or_default();
        let (variable, base) = match () {
            _ if path.starts_with(self.top) && self.top != source => ("CMAKE_BINARY_DIR", self.top),
            _ if path.starts_with(&target.folder) => ("CMAKE_CURRENT_SOURCE_DIR", target.folder.as_path()),
            _ => ("CMAKE_SOURCE_DIR", source.as_path()),
        };
        let below = relative(path, base).display().to_string().replace('$', r"\$");
        quoted(format!("${{{variable}}}/{below}").trim_end_matches("/."))
    }

    /// An alias is used if the project links by it.
    fn name_of(&self, target: &Target) -> Item {
        let aliases = self
            .model
            .named(&["add_library"])
            .filter(|it| it.values.get(1..) == Some(&["ALIAS".into(), target.name.clone()]));
        let is_used =
            |alias: &&String| self.model.named(&["target_link_libraries"]).any(|it| it.items().any(|it| it == *alias));
        plain(quoted(aliases.map(|it| &it.values[0]).find(is_used).unwrap_or(&target.name)))
    }

    /// The best first.
    fn items(&self, user: &Target, library: &Library) -> Vec<Item> {
        let file = Path::new(&library.file);
        if let Some(target) = self.model.maker(file) {
            return vec![self.name_of(target)];
        }
        let is_it = |value: &str| value.starts_with('/') && is_same_file(value.as_ref(), file);
        let properties = self.model.named(&["set_target_properties"]);
        let imported =
            properties.filter(|it| it.items().any(|it| it.starts_with("IMPORTED_LOCATION")) && it.items().any(is_it));
        let mut items = Vec::from_iter(imported.map(|it| plain(&it.values[0])).take(1));
        let name = library.name.as_deref().filter(|_| !self.fault.is_own(library));
        items.extend(
            name.and_then(packages::in_cmake).map(|(package, word)| Item { word: word.into(), package: Some(package) }),
        );
        let is_found = |name: &String| self.model.named(&["find_library"]).any(|it| it.values[0] == *name);
        let variable = self.model.cache.iter().find(|(name, value)| is_it(value) && is_found(name));
        items.extend(variable.map(|(name, _)| plain(format!("${{{name}}}"))));
        items.push(plain(match name {
            Some("dl") => "${CMAKE_DL_LIBS}".into(),
            Some(name) => quoted(name),
            None => self.path(user, file),
        }));
        items
    }

    /// Those that the users of a target may include.
    fn headers(&self, target: &Target) -> Vec<&PathBuf> {
        let stems =
            HashSet::from_iter(target.sources.iter().filter_map(|it| it.file_stem()).chain([target.name.as_ref()]));
        let folders = self.model.about(target, &["target_include_directories"]).flat_map(|event| {
            let mut is_public = false;
            event.items().skip(1).filter(move |it| {
                is_public = (is_public && *it != "PRIVATE") || ["PUBLIC", "INTERFACE"].contains(it);
                is_public
            })
        });
        let folders = folders.filter_map(|it| {
            target.folder.join(it.trim_start_matches("$<BUILD_INTERFACE:").trim_end_matches('>')).canonicalize().ok()
        });
        let folders = Vec::from_iter(folders);
        let is_public = |it: &&PathBuf| {
            let is_offered = folders.iter().any(|folder| it.starts_with(folder));
            let is_named = it.file_stem().is_some_and(|it| stems.contains(it));
            (is_named && (is_offered || folders.is_empty()))
                || (is_offered && it.starts_with(target.folder.join("include")))
        };
        self.fault.tree.files().headers.iter().filter(is_public).collect()
    }

    /// True if the headers of a library include those of its dependency.
    fn passes_on(&self, user: &Target, library: &Library) -> bool {
        let file = Path::new(&library.file);
        if !user.is_library() || crate::facts::libraries::is_c_library(file) || library.file.is_empty() {
            return false;
        }
        let ours = self.headers(user);
        let included = Vec::from_iter(ours.iter().flat_map(|it| source::outline(it).includes).map(|(_, name)| name));
        let theirs = match self.model.maker(file) {
            _ if included.is_empty() => Vec::new(),
            Some(target) => self.headers(target).into_iter().cloned().collect(),
            None => {
                self.fault.meanings().take(1).flat_map(|it| headers_naming(file, it.identifier())).take(1).collect()
            }
        };
        theirs.iter().any(|header| !ours.contains(&header) && included.iter().any(|it| header.ends_with(it)))
    }

    fn add(&self, user: &Target, ways: &[(Vec<Item>, bool)]) -> Vec<Draft> {
        let objects = self.fault.objects_with_symbols();
        let own = objects.iter().filter(|it| self.model.maker(it).is_some_and(|it| it.name == user.name));
        let source =
            |object: &PathBuf| listing::named_by(&object.to_string_lossy(), &user.sources).map(PathBuf::as_path);
        let callers = Vec::from_iter(own.filter_map(source));
        let draft = |(may_share, rank): (bool, usize)| {
            let site = Site::of(self.model, user, may_share)?.narrowed_to(&callers);
            let chosen = |is_public: bool| {
                ways.iter().filter(move |it| it.1 == is_public).filter_map(move |(it, _)| it.get(rank).or(it.last()))
            };
            let mut splices = Vec::new();
            for is_public in [true, false] {
                splices.extend(chosen(is_public).filter_map(|it| site.find_package(it.package?)));
                let words = distinct(chosen(is_public).map(|it| it.word.clone()));
                splices.extend(if words.is_empty() { Vec::new() } else { site.link(&words, is_public) });
            }
            Some(distinct(splices))
        };
        let ranks = 0..ways.iter().map(|it| it.0.len()).max().unwrap_or(0);
        distinct(ranks.flat_map(|rank| [(true, rank), (false, rank)]).filter_map(draft))
            .into_iter()
            .map(Draft::of)
            .collect()
    }

    fn link(&self, users: &[&Target], libraries: &[Library]) -> Vec<Draft> {
        let of_user = |user: &&Target| {
            self.add(user, &Vec::from_iter(libraries.iter().map(|it| (self.items(user, it), self.passes_on(user, it)))))
        };
        Draft::together(users.iter().map(of_user))
    }

    fn link_flags(&self, flags: &[String]) -> Option<Vec<Draft>> {
        let package = |user: &&Target| {
            let (package, words) = match flags[0].as_str() {
                "-pthread" => ("Threads", vec!["Threads::Threads".into()]),
                _ => (
                    "OpenMP",
                    user.languages.iter().filter(|it| *it != "ASM").map(|it| format!("OpenMP::OpenMP_{it}")).collect(),
                ),
            };
            self.add(
                user,
                &Vec::from_iter(
                    distinct(words).into_iter().map(|word| (vec![Item { word, package: Some(package) }], false)),
                ),
            )
        };
        let words = Vec::from_iter(flags.iter().map(|it| quoted(&it.replace('$', r"\$")))).join(" ");
        let options = |user: &&Target| {
            // An archive has no link of its own.
            let keyword = if user.is_library() && user.kind != "SHARED_LIBRARY" { "INTERFACE" } else { "PRIVATE" };
            Vec::from_iter(
                Site::of(self.model, user, false)
                    .map(|it| it.command("target_link_options", &format!("{keyword} {words}")).into()),
            )
        };
        Some(match flags.first()?.as_str() {
            "-rdynamic" => vec![Site::of(self.model, self.linked, false)?.property("ENABLE_EXPORTS", "ON").into()],
            flag if reaches_compile(flag) => Draft::together(self.users().iter().map(package)),
            _ => Draft::together(self.users().iter().map(options)),
        })
    }

    /// CMake passes over a source in silence unless its language is enabled.
    fn enable(&self, language: &str) -> Option<Splice> {
        let names = || self.model.named(&["project", "enable_language"]);
        let is_named = |it: &str| ["C", "CXX", "Fortran", "ASM", "NONE"].contains(&it);
        let project = names().next()?;
        let last = project
            .written()
            .enumerate()
            .skip(1)
            .filter(|(_, it)| is_named(it))
            .last()
            .map(|(at, _)| &project.command().arguments[at]);
        let document = &project.file.document;
        match last {
            _ if names().any(|it| it.items().any(|it| it == language)) => None,
            Some(last) => Some(document.insert(last.end, format!(" {language}"))),
            None if ["C", "CXX"].contains(&language) => None,
            None => Some(document.lines_after(project.command().span.end, &format!("enable_language({language})"))),
        }
    }

    /// The commands whose arguments end up among those of these, through variables and calls.
    fn feeding(&self, mut events: Vec<&'a Event>) -> Vec<&'a Event> {
        let mut seen = HashSet::from_iter(events.iter().map(|it| it.number));
        for at in 0.. {
            let Some(&event) = events.get(at) else { break };
            let names = HashSet::from_iter(
                event.written().flat_map(|it| it.split("${").skip(1)).filter_map(|it| it.split('}').next()),
            );
            let mut sources = Vec::from_iter(self.model.callers(event));
            for name in names {
                let is_set = |it: &&Event| it.values.get(usize::from(it.name() != "set")).is_some_and(|it| it == name);
                let mut is_whole = false;
                let earlier = self
                    .model
                    .named(&["set", "list", "file"])
                    .rev()
                    .filter(|it| it.number < event.number)
                    .filter(is_set);
                sources.extend(earlier.take_while(|it| !std::mem::replace(&mut is_whole, it.name() != "list")));
            }
            events.extend(sources.into_iter().filter(|it| seen.insert(it.number)));
        }
        events
    }

    fn listed(&self, target: &'a Target) -> Vec<Listed> {
        let compiled = Vec::from_iter(target.sources.iter().filter(|it| Language::of_file(it).is_some()).cloned());
        let mut events = self.feeding(self.model.about(target, &SOURCES).collect());
        // A list that holds only under a condition comes last, and so ranks first unless it is left out.
        if events.iter().any(|it| it.command().blocks.is_empty()) && events[0].command().blocks.is_empty() {
            events.retain(|it| it.command().blocks.is_empty());
        }
        let of_event = |event: &&Event| {
            let word = |span: &std::ops::Range<usize>| {
                let written = Some(event.file.text(span))
                    .filter(|it| Language::of_file(it.trim_matches('"').as_ref()).is_some())?;
                let source = listing::named_by(written, &compiled)?.clone();
                Some(Listed { document: event.file.document.clone(), span: span.clone(), source, list: event.number })
            };
            Vec::from_iter(event.command().arguments.iter().filter_map(word))
        };
        events.iter().flat_map(of_event).collect()
    }

    /// A source that is listed now, and was not for the build, has come since CMake last ran its `file(GLOB)`.
    fn watch_glob(&self, target: &'a Target) -> Option<Splice> {
        let events = self.feeding(self.model.about(target, &SOURCES).collect());
        let is_blind = |it: &&Event| {
            it.name() == "file" && it.values[0].starts_with("GLOB") && !it.items().any(|it| it == "CONFIGURE_DEPENDS")
        };
        let glob = events.into_iter().find(is_blind)?;
        Some(glob.file.document.insert(glob.command().arguments.get(1)?.end, " CONFIGURE_DEPENDS"))
    }

    fn include(&self, source: &Path) -> Option<Vec<Draft>> {
        let (users, language) = (self.users(), language_of(source)?);
        let has_it = |it: &&Target| it.sources.iter().any(|it| it == source);
        let in_link =
            self.fault.inputs().into_iter().filter_map(|it| self.model.maker(&it)).chain(users.iter().copied());
        let mut in_link = Vec::from_iter(in_link);
        in_link.sort_by_key(|it| &it.name);
        in_link.dedup_by_key(|it| &it.name);
        if let Some(target) = in_link.iter().copied().find(has_it) {
            let is_passed_over = target.uncompiled.iter().any(|it| it == source);
            return Some(vec![Draft::of(if is_passed_over { self.enable(language) } else { self.watch_glob(target) })]);
        }
        // The library that has it was not built yet, since nothing said that it had to be.
        let has_object = |target: &&Target| {
            let objects = target.sources.iter().filter(|it| it.extension().is_some_and(|it| it == "o"));
            objects.filter_map(|it| self.model.maker(it)).any(|it| has_it(&it))
        };
        let libraries = self.model.targets.iter().filter(|it| it.is_library() && (has_it(it) || has_object(it)));
        let mut libraries = Vec::from_iter(libraries);
        let is_used = |target: &Target| {
            self.model.named(&["target_link_libraries"]).any(|it| it.items().skip(1).any(|it| it == target.name))
        };
        libraries.sort_by_key(|it| (!is_used(it), it.kind == "OBJECT_LIBRARY", it.kind != "SHARED_LIBRARY"));
        let file = |it: &Target| it.artifacts.first().map(|it| Library { file: it.display().to_string(), name: None });
        let mut drafts =
            Vec::from_iter(libraries.into_iter().take(2).filter_map(file).flat_map(|it| self.link(&users, &[it])));
        // A program cannot serve a library of its own.
        in_link.retain(|it| it.is_library() || users.iter().any(|user| user.name == it.name));
        let home = |target: &'a Target| Home {
            target,
            sources: target.sources.clone(),
            is_user: users.iter().any(|it| it.name == target.name),
        };
        for target in listing::homes(self.fault, source, in_link.into_iter().map(home).collect()) {
            let in_list = listing::add(&self.listed(target), source, &self.fault.objects(), Joiner::Space);
            let path = quoted(&relative(source, &target.folder).display().to_string());
            let apart =
                Site::of(self.model, target, false).map(|it| it.command("target_sources", &format!("PRIVATE {path}")));
            drafts.extend(
                in_list.into_iter().chain(apart).map(|it| Draft::of(self.enable(language).into_iter().chain([it]))),
            );
        }
        Some(drafts)
    }

    /// The commands that give flags and libraries to the targets at fault.
    fn settings(&self) -> Vec<&'a Event> {
        const OWN: [&str; 6] = [
            "target_link_libraries",
            "target_link_options",
            "target_compile_options",
            "target_compile_definitions",
            "set_target_properties",
            "set_property",
        ];
        let in_link = self.fault.own_libraries().into_iter().filter_map(|it| self.model.maker(&it));
        let names = HashSet::from_iter(in_link.chain([self.linked]).map(|it| it.name.as_str()));
        let own = self.model.named(&OWN).filter(|it| it.items().take(2).any(|it| names.contains(it)));
        let shared = self.model.named(&[
            "link_libraries",
            "add_link_options",
            "add_compile_options",
            "add_definitions",
            "add_compile_definitions",
        ]);
        let flags = self
            .model
            .named(&["set", "string"])
            .filter(|it| it.items().take(2).any(|it| it.starts_with("CMAKE_") && it.contains("_FLAGS")));
        self.feeding(own.chain(shared).chain(flags).collect())
    }

    /// Each word of those commands, also within a string of flags.
    fn words(&self) -> Vec<(&'a Event, std::ops::Range<usize>)> {
        let of_event = |event: &'a Event| {
            let skipped = usize::from(!event.name().starts_with("add_") && event.name() != "link_libraries");
            let parts = event.written().skip(skipped).flat_map(|it| it.trim_matches('"').split_whitespace());
            parts.map(move |it| (event, event.file.document.span_of(it)))
        };
        self.settings().into_iter().flat_map(of_event).collect()
    }

    fn has_flag(&self, starts: &[String]) -> bool {
        self.words().iter().any(|(event, span)| starts.iter().any(|it| event.file.text(span).starts_with(it)))
    }

    fn replace(&self, is_old: &dyn Fn(&str) -> bool, new: &[String]) -> Option<Vec<Draft>> {
        let edit = |(event, span): (&Event, std::ops::Range<usize>)| {
            let (document, old) = (&event.file.document, event.file.text(&span));
            let spelt = |word: &String| match (
                self.model.maker(word.as_ref()),
                word.strip_prefix("-l").or(word.strip_prefix("-D")),
            ) {
                (Some(target), _) => self.name_of(target).word,
                (None, _) if word.starts_with('/') => self.path(self.linked, word.as_ref()),
                (None, Some(bare)) if !old.starts_with('-') => bare.into(),
                (None, _) => word.clone(),
            };
            let is_quoted = document.text[..span.start].ends_with('"') && document.text[span.end..].starts_with('"');
            match new {
                [] if is_quoted => document.replace(span, ""),
                [] => document.without_item(&span),
                _ => document.replace(span, Vec::from_iter(new.iter().map(spelt)).join(" ")),
            }
        };
        let splices =
            distinct(self.words().into_iter().filter(|(event, span)| is_old(event.file.text(span))).map(edit));
        (!splices.is_empty()).then(|| vec![Draft::of(splices)])
    }

    /// CMake hands on as `-l` a name that is no target's.
    fn search_in(&self, folder: &Path) -> Option<Vec<Draft>> {
        let asked = HashSet::from_iter(self.fault.link.command.iter().filter_map(|it| it.strip_prefix("-l")));
        let mut files =
            crate::search::list(folder).into_iter().filter(|it| library_name(it).is_some_and(|it| asked.contains(it)));
        let by_file = files.next().and_then(|file| {
            let name = library_name(&file)?;
            self.replace(&|it| it.strip_prefix("-l").unwrap_or(it) == name, &[file.display().to_string()])
        });
        let by_folder = Site::of(self.model, self.linked, false)?
            .command("target_link_directories", &format!("PRIVATE {}", self.path(self.linked, folder)));
        Some(by_file.into_iter().flatten().chain([by_folder.into()]).collect())
    }

    /// Libraries that are given as flags come before the objects. The others keep the order of their list.
    fn order(&self, order: &[String]) -> Option<Vec<Draft>> {
        let place = |word: &str| {
            let target =
                self.model.targets.iter().find(|it| it.name == word).and_then(|it| library_name(it.artifacts.first()?));
            let key = target.or(library_key(word.trim_matches('"'))).unwrap_or(word);
            order.iter().position(|it| library_key(it) == Some(key))
        };
        let mut named =
            Vec::from_iter(self.words().into_iter().filter(|(event, span)| place(event.file.text(span)).is_some()));
        let is_list = |it: &Event| {
            it.name().ends_with("link_libraries")
                || (["set", "list"].contains(&it.name()) && !it.items().take(2).any(|it| it.contains("FLAGS")))
        };
        let early = Vec::from_iter(named.extract_if(.., |(event, _)| !is_list(event)));
        let sorted = |words: &[(&'a Event, std::ops::Range<usize>)]| {
            let mut texts = Vec::from_iter(words.iter().map(|(event, span)| event.file.text(span)));
            texts.sort_by_key(|it| place(it));
            texts
        };
        let site = Site::of(self.model, self.linked, false)?;
        if !early.is_empty() {
            let items = Vec::from_iter(
                sorted(&early)
                    .into_iter()
                    .map(|it| it.strip_prefix("-l").filter(|it| !it.starts_with(':')).unwrap_or(it).to_owned()),
            );
            let removals = early.iter().map(|(event, span)| event.file.document.without_item(span));
            return Some(vec![Draft::of(distinct(removals).into_iter().chain(site.link(&items, false)))]);
        }
        named.retain(|(event, _)| event.name() != "target_link_libraries" || event.values[0] == self.linked.name);
        let swaps =
            named.iter().zip(sorted(&named)).map(|((event, span), new)| event.file.document.replace(span.clone(), new));
        let again = order.iter().filter(|it| library_key(it).is_some()).map(|word| {
            let file = resolved(&self.fault.link.directory, word);
            let name = word.strip_prefix("-l").map(Into::into);
            self.items(
                self.linked,
                &Library { file: if name.is_some() { String::new() } else { file.display().to_string() }, name },
            )
            .pop()
        });
        let again = Vec::from_iter(again.flatten().map(|it| it.word));
        Some(vec![Draft::of(distinct(swaps)), Draft::of(site.link(&again, false))])
    }
}
