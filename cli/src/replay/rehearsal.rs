//! `--agent`: a real agent on the virtual clock.
//!
//! A request is made up when its output is decided, and posted once the thinking time has passed. The
//! clock stands still during the call, so nothing depends on how fast the agent really is.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use lull_core::host::Duties;
use lull_core::{Claim, Input, Millis, Output, Policy, Request, Said, Status, Timeline, Timestamp};
use lull_relay::{Agent, AgentUrl, Webhook};
use lull_runtime::CommitKey;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::callbacks::{self, Callback};
use super::script::Line;
use super::write_line;
use crate::serve::{random_hex, variable};

struct Rehearsal<F> {
    timeline: Timeline<F>,
    outputs: Receiver<Output>,
    agent: Agent,
    agent_time: Millis,
    /// In order of time, since each takes as long.
    calls: VecDeque<Call>,
    callbacks: UnboundedReceiver<Callback>,
}

struct Call {
    due: Timestamp,
    output: Output,
    history: Option<Vec<Said>>,
}

/// Of those at one moment, the first goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Timer,
    Call,
    Line,
}

/// Returns how many lines were refused. The agent's first fault ends the replay.
pub async fn run(url: AgentUrl, agent_time: Millis, policy: &Policy, lines: Vec<Line>) -> Result<usize> {
    let secret =
        variable("LULL_AGENT_SECRET").context("set LULL_AGENT_SECRET to the one that the agent has")?;
    let webhook = Webhook::new(url)?.signed_by(secret.parse().context("bad LULL_AGENT_SECRET")?);
    let key = CommitKey::new(random_hex()?);
    let (api_url, callbacks, server) = callbacks::listen(key.clone()).await?;
    let (sender, outputs) = mpsc::channel();
    let policy = policy.with_relay(Duties { agent: true, providers: false, published: true });
    let timeline = Timeline::new(policy, move |output| drop(sender.send(output)));
    let agent = Agent::new(webhook, &api_url, key);
    let rehearsal = Rehearsal { timeline, outputs, agent, agent_time, calls: VecDeque::new(), callbacks };
    let refused = rehearsal.play(lines).await;
    // The last callback's answer may still be on its way.
    server.await?;
    refused
}

impl<F: FnMut(Output)> Rehearsal<F> {
    async fn play(mut self, lines: Vec<Line>) -> Result<usize> {
        let (mut lines, mut refused) = (VecDeque::from(lines), 0);
        loop {
            let next = [
                self.timeline.next_due().map(|due| (due, Next::Timer)),
                self.calls.front().map(|call| (call.due, Next::Call)),
                lines.front().map(|line| (line.arrival(), Next::Line)),
            ];
            let Some((now, next)) = next.into_iter().flatten().min() else { return Ok(refused) };
            match next {
                Next::Timer => self.timeline.advance(now),
                Next::Call if let Some(call) = self.calls.pop_front() => {
                    self.call(&call).await.with_context(|| call.name())?;
                }
                Next::Line if let Some(line) = lines.pop_front() => {
                    refused += usize::from(!line.play(&mut self.timeline));
                }
                Next::Call | Next::Line => {}
            }
            self.publish(now)?;
        }
    }

    /// Prints the new outputs, and claims those that are for the agent, as the relay would.
    fn publish(&mut self, now: Timestamp) -> Result<()> {
        while let Ok(mut output) = self.outputs.try_recv() {
            write_line(io::stdout().lock(), &output)?;
            if !output.body.kind().is_for_agent() {
                continue;
            }
            let input = Input::Claim(Claim { event_id: output.id.clone(), claimant: "replay".into() });
            let claim = Request { conversation: output.conversation_id.clone(), input };
            if self.timeline.play(claim, now)? == Status::Granted {
                let history = self.timeline.brief(&mut output);
                self.calls.push_back(Call { due: now + self.agent_time, output, history });
            }
        }
        Ok(())
    }

    /// Sees a call to its end, even if its turn has been overtaken: a real agent would have it by now.
    async fn call(&mut self, Call { due, output, history }: &Call) -> Result<()> {
        let (agent, conversation) = (self.agent.clone(), output.conversation_id.clone());
        let limit = self.timeline.policy(&conversation).replies().timeout_ms;
        let mut give_up_at = Instant::now() + limit.into();
        let mut answer = pin!(agent.reply_to(output, history.as_deref()).fuse());
        // An agent that answers later is done once it has replied, or has been told that it is too late.
        let (mut is_pending, mut is_done) = (false, false);
        while !(is_pending && is_done) {
            tokio::select! {
                            answer = &mut answer => match answer.map_err(|fault| anyhow!(fault))? {
                                Some(reply) => {
                                    self.timeline.play(Request { conversation, input: Input::Reply(reply) }, *due)?;
                                    break;
                                }
                                None => is_pending = true,
                            },
                            Some(Callback { request, answer }) = self.callbacks.recv() => {
                                if is_done || request.input.subject() != Some(&output.id) {
                                    continue;
                                }
                                match &request.input {
                                    Input::Fail(fail) => {
             let _ = answer.send(Ok(Status::Accepted));
             bail!("the agent reported a failure: {}", fail.error);
            }
                                    Input::Say(_) => give_up_at = Instant::now() + limit.into(),
                                    _ => {}
                                }
                                let is_reply = request.input.reply().is_some();
                                let status = self.timeline.play(request, *due);
                                is_done = status.as_ref().is_ok_and(|status| is_reply || *status == Status::Stale);
                                let _ = answer.send(status);
                                self.publish(*due)?;
                            }
                            () = sleep_until(give_up_at) => {
                                bail!("the agent gave no reply in {limit} of real time, the policy's reply.timeoutMs");
                            }
                        }
        }
        Ok(())
    }
}

impl Call {
    fn name(&self) -> String {
        let Output { body, at, conversation_id, .. } = &self.output;
        format!("the {} at {} in {:?}", body.kind().name(), at.0, conversation_id.as_str())
    }
}
