//! Each test builds its own home, folder and variables, so none depends on the process's.

mod clients;
mod dialects;
mod files;
mod finding;
mod parsers;
mod policy;
mod schema;
#[allow(dead_code, reason = "shared with the tests that run the binary")]
#[path = "../../../tests/support/scratch.rs"]
mod scratch;
mod secrets;
mod servers;
mod tenants;
mod values;

use scratch::Scratch;

use super::environment::Environment;
use super::environment::{Platform, Variables};
use super::load::load_in;
use super::*;
use crate::secrets::Secrets;

struct World {
    disk: Scratch,
    environment: Environment,
}

impl World {
    fn new(variables: &[(&str, &str)]) -> Self {
        World::on(Platform::Unix, variables)
    }

    fn on(platform: Platform, pairs: &[(&str, &str)]) -> Self {
        let (disk, mut variables) = (Scratch::new(), Variables::new(platform));
        variables.extend(pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let environment =
            Environment { platform, variables, home: Some(disk.path("home")), cwd: disk.path("cwd") };
        World { disk, environment }
    }

    fn select(&self, selection: Selection) -> Settings {
        load_in(&self.environment, &selection).0
    }

    fn load_with_secrets(&self, file: &str, config: &str) -> (Settings, Secrets) {
        load_in(
            &self.environment,
            &Selection { config: Some(self.disk.write(file, config)), ..Selection::default() },
        )
    }

    fn load_as(&self, file: &str, config: &str) -> Settings {
        self.load_with_secrets(file, config).0
    }

    fn load(&self, config: &str) -> Settings {
        self.load_as("etc/bridge.json", config)
    }

    /// A config with one server, `s`, that has these members.
    fn server(&self, members: &str) -> Settings {
        self.load(&format!(r#"{{"servers":{{"s":{{{members}}}}}}}"#))
    }

    /// A config with these top-level members beside its empty `servers`.
    fn top(&self, members: &str) -> Settings {
        self.load(&format!(r#"{{"servers":{{}},{members}}}"#))
    }
}

impl Settings {
    fn names(&self) -> Vec<&str> {
        self.servers.iter().map(|server| server.name.as_str()).collect()
    }

    fn endpoint(&self, name: &str) -> &Endpoint {
        &self.servers.iter().find(|server| server.name == name).unwrap().connection.endpoint
    }

    #[track_caller]
    fn program(&self, name: &str) -> &Program {
        let Endpoint::Process(process) = self.endpoint(name) else { panic!("{:?}", self.warnings) };
        &process.program
    }

    #[track_caller]
    fn http(&self, name: &str) -> &Http {
        let Endpoint::Http(http) = self.endpoint(name) else { panic!("{:?}", self.warnings) };
        http
    }

    #[track_caller]
    fn assert_broken(&self, name: &str, words: &str) {
        let Endpoint::Broken(cause) = self.endpoint(name) else { panic!("not broken by {words}") };
        assert!(cause.contains(words), "{cause:?} lacks {words:?}");
        self.assert_warns(words);
    }

    #[track_caller]
    fn assert_warns(&self, words: &str) {
        assert!(
            self.warnings.iter().any(|warning| warning.contains(words)),
            "{:?} lacks {words:?}",
            self.warnings
        );
    }

    #[track_caller]
    fn assert_unusable(&self, words: &str) {
        let cause = self.unusable.as_deref().unwrap_or_default();
        assert!(cause.contains(words), "{cause:?} lacks {words:?}");
        assert!(self.servers.is_empty() && self.tenancy.is_none());
    }

    #[track_caller]
    fn clean(self) -> Self {
        assert_eq!((&self.unusable, &self.warnings), (&None, &Vec::new()));
        self
    }
}

fn pairs(owned: &[(String, String)]) -> Vec<(&str, &str)> {
    owned.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

fn variables(program: &Program) -> Vec<(&str, &str)> {
    pairs(&program.env).into_iter().filter(|(name, _)| *name != recursion::ANCESTORS).collect()
}
