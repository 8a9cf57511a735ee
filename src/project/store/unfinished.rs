//! Replays that did not finish. Their arms' stored answers may be an earlier model's.

use super::Store;
use crate::config::{Config, Task};
use crate::output::{Folder, Ledger, OutputFile, Respondent};
use crate::records::{Answer, Attempt};
use crate::util::error::Result;

/// A replay under way. It is on record from its start, since it may be killed at any point.
pub struct ReplayInProgress<'a> {
    folder: &'a Folder,
    asked: Vec<Respondent>,
    /// Those that no earlier replay had left unfinished.
    were_current: Vec<Respondent>,
}

impl<'a> ReplayInProgress<'a> {
    pub fn begin(
        folder: &'a Folder,
        config: &Config,
        is_asked: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let all = config
            .tasks
            .values()
            .flat_map(|task| with_judge(config, task));
        let asked: Vec<Respondent> = all.filter(|it| is_asked(&it.arm)).collect();
        let mut were_current = asked.clone();
        folder.update_unfinished(|open| were_current.retain(|it| open.insert(it.clone())))?;
        Ok(Self {
            folder,
            asked,
            were_current,
        })
    }

    /// Call this once their new answers are written.
    pub fn settle(&self, is_renewed: impl Fn(&Respondent) -> bool) -> Result<()> {
        self.strike(&self.asked, is_renewed)
    }

    /// A replay that never reached a server has learnt nothing against its earlier answers.
    pub fn cancel(&self, is_untouched: impl Fn(&Respondent) -> bool) -> Result<()> {
        self.strike(&self.were_current, is_untouched)
    }

    fn strike(&self, among: &[Respondent], chosen: impl Fn(&Respondent) -> bool) -> Result<()> {
        self.folder.update_unfinished(|open| {
            for respondent in among.iter().filter(|it| chosen(it)) {
                open.remove(respondent);
            }
        })
    }
}

impl Store {
    /// Takes out the answers of the arms that a replay left unfinished. It is an error if any of
    /// those arms is in play.
    pub(super) fn drop_unfinished(
        &self,
        config: &Config,
        mut answers: Vec<Answer>,
    ) -> Result<Vec<Answer>> {
        let unfinished = Ledger::read(self.folder())?.unfinished;
        // A control may lack answers, and one that has none here has no old ones either.
        let matters = |it: &Respondent| {
            let is_own = |answer: &Answer| answer.task == it.task && answer.arm == it.arm;
            !it.control
                || answers
                    .iter()
                    .any(|answer| answer.attempt.is_rerun() && is_own(answer))
        };
        let mut in_play = config
            .tasks
            .values()
            .flat_map(|task| with_judge(config, task));
        let Some(Respondent { arm, .. }) =
            in_play.find(|it| unfinished.contains(it) && matters(it))
        else {
            answers.retain(|it| !unfinished.contains(&respondent(&it.task, &it.arm, it.attempt)));
            return Ok(answers);
        };
        let cause = format!(
            "the last replay did not finish asking `{arm}`, so these may be an earlier model's answers"
        );
        Err(self.outdated(OutputFile::Answers, cause, "replay"))
    }
}

fn with_judge(config: &Config, task: &Task) -> Vec<Respondent> {
    let judge = task
        .judges()
        .map(|judge| (judge.arm.as_str(), Attempt::FIRST));
    let all = config.respondents(task).chain(judge);
    all.map(|(arm, attempt)| respondent(&task.name, arm, attempt))
        .collect()
}

fn respondent(task: &str, arm: &str, attempt: Attempt) -> Respondent {
    Respondent {
        task: task.to_owned(),
        arm: arm.to_owned(),
        control: attempt.is_rerun(),
    }
}
