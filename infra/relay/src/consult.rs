//! Taking one output to the agent, and its answer back.

use std::time::Duration;

use lull_core::host::{Deed, Signal};
use lull_core::{Claim, Input, Output, Policy, Request, Status};
use lull_runtime::{Applied, Cause, chain};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::agent::Fault;
use crate::answer::Answer;
use crate::relay::Throttled;
use crate::{Agent, Relay};

/// How often a call asks whether it is still wanted, when nothing tells it sooner.
const LOOK: Duration = Duration::from_secs(4);

/// How a call of the agent ended.
enum End {
    Answered(Answer),
    Failed(Fault),
    /// The conversation had no more use for it. Says whether another turn follows.
    HungUp(bool),
}

impl Relay {
    pub(crate) async fn consult(
        &self,
        agent: &Agent,
        output: &Output,
        news: &Notify,
    ) -> Result<Option<Throttled>, Cause> {
        // Never the same twice, so that of two copies only one reaches the agent.
        let caller = getrandom::u64()?;
        let claim =
            Input::Claim(Claim { event_id: output.id.clone(), claimant: format!("relay-{caller:x}") });
        let Applied { answer, policy, log_reference, .. } =
            self.submit(&output.conversation_id, claim).await?;
        if answer.status != Status::Granted {
            return Ok(None);
        }
        let span = tracing::error_span!("conversation", conversation = %log_reference);
        self.see_through(agent, output, caller, &policy, news).instrument(span).await
    }

    async fn see_through(
        &self,
        agent: &Agent,
        output: &Output,
        caller: u64,
        policy: &Policy,
        news: &Notify,
    ) -> Result<Option<Throttled>, Cause> {
        let unwanted = CancellationToken::new();
        let call = async {
            let _stop_typing = unwanted.drop_guard_ref();
            tokio::select! {
                biased;
                answer = self.ask(agent, output, policy) => answer.map_or_else(End::Failed, End::Answered),
                end = self.watch(output, policy, news, &unwanted) => end,
            }
        };
        // A call that shows the indicator is seen to its end, or it could land after the reply.
        let (end, shown) = tokio::join!(call, self.keep_typing(output, &unwanted));
        let carries_on = matches!(end, End::HungUp(true) | End::Answered(Answer::Pending));
        let hide_typing = async {
            if shown && !carries_on {
                self.hide_typing(output).await;
            }
        };
        let report = async {
            match end {
                End::Answered(Answer::Reply(reply)) => self.carry(output, caller, Deed::Reply(reply)).await,
                End::Answered(Answer::Pending) | End::HungUp(_) => Ok(None),
                End::Failed(fault) => {
                    tracing::warn!(sequence = output.sequence, error = chain(&fault), "the agent failed");
                    self.fail(output, fault.in_full()).await?;
                    Ok(fault.is_throttle().then_some(Throttled(None)))
                }
            }
        };
        tokio::join!(report, hide_typing).0
    }

    async fn ask(&self, agent: &Agent, output: &Output, policy: &Policy) -> Result<Answer, Fault> {
        let Some(history) = policy.history else { return agent.ask(output, None).await };
        let mut output = output.clone();
        let lines = self
            .conversations
            .brief(&mut output, history.max_lines as usize)
            .await
            .map_err(Fault::History)?;
        agent.ask(&output, Some(&lines)).await
    }

    /// Returns when the call should end. The conversation keeps the time, since `say` can give it more.
    async fn watch(
        &self,
        output: &Output,
        policy: &Policy,
        news: &Notify,
        unwanted: &CancellationToken,
    ) -> End {
        let limit = Duration::from(policy.replies().timeout_ms);
        // For when the conversation has stopped keeping it, or cannot be asked.
        let mut give_up_at = Instant::now() + limit;
        loop {
            let _ = timeout_at(give_up_at.min(Instant::now() + LOOK), news.notified()).await;
            let input = Signal::Watch(output.id.clone()).into();
            match self
                .conversations
                .apply(Request { conversation: output.conversation_id.clone(), input })
                .await
            {
                Ok(applied) if applied.answer.status == Status::Stale => {
                    return End::HungUp(applied.owes_answer);
                }
                Ok(applied) if applied.answer.status == Status::Granted => {
                    give_up_at = Instant::now() + limit
                }
                _ if Instant::now() >= give_up_at => return End::Failed(Fault::Timeout),
                Ok(_) => unwanted.cancel(),
                Err(_) => {}
            }
        }
    }
}
