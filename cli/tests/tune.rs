//! `lull tune` and `lull fit`, run as a user would run them.
#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

fn lull(folder: &Path, args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_lull")).current_dir(folder).args(args).output().unwrap()
}

fn stdout(folder: &Path, args: &[&str]) -> String {
    let output = lull(folder, args);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with a log in which a third of the people write in threes, 2 to 7 s apart, and the
/// rest ask one question at a time. It is there for both `tune` and `replay`.
fn folder_with_log() -> tempfile::TempDir {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut log = String::new();
    for person in 0..24 {
        let (length, text) = if person % 3 == 0 { (3, "and another thing") } else { (1, "is it open?") };
        let mut at = 0;
        for n in 0..10 * length {
            at += if n % length == 0 { 90_000 } else { rng.u64(2_000..7_000) };
            let line =
                json!({"type": "message", "conversationId": person, "messageId": n, "at": at, "text": text});
            writeln!(log, "{line}").unwrap();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log.jsonl"), log).unwrap();
    folder
}

fn report(folder: &Path, options: &[&str]) -> Value {
    serde_json::from_str(&stdout(folder, &[&["tune", "log.jsonl", "--json"], options].concat())).unwrap()
}

#[test]
fn synthetic_traffic_says_so_and_saves_71_percent() {
    let text = stdout(Path::new("."), &["tune"]);
    assert!(text.contains("synthetic"));
    let default = text.lines().find(|line| line.starts_with("  default")).unwrap();
    let saved: f64 = default.split(' ').next_back().unwrap().trim_end_matches('%').parse().unwrap();
    assert!((71.0..72.0).contains(&saved), "{default}");
}

#[test]
fn the_recommended_policy_is_quicker_and_does_in_replay_what_was_promised() {
    let folder = folder_with_log();
    let report = report(folder.path(), &[]);
    for (mode, agent) in [&[][..], &["--agent-time", "3s"]].into_iter().enumerate() {
        let comparison = &report["comparisons"][mode];
        let (recommended, baseline) = (&comparison["recommended"], &comparison["baseline"]);
        assert!(recommended["burstsSplit"].as_f64() <= baseline["burstsSplit"].as_f64());
        assert!(recommended["meanDelayMs"].as_f64() < baseline["meanDelayMs"].as_f64());
        assert_eq!(recommended["wait"], "adaptive");

        fs::write(folder.path().join("policy.json"), recommended["policy"].to_string()).unwrap();
        let replay =
            stdout(folder.path(), &[&["replay", "--policy", "policy.json", "log.jsonl"], agent].concat());
        assert_eq!(recommended["agentCalls"], replay.matches(r#""type":"turn""#).count());
    }
}

#[test]
fn outputs_give_the_figures_of_the_log_behind_them_whatever_the_wait() {
    let folder = folder_with_log();
    let clean = report(folder.path(), &[]);
    fs::rename(folder.path().join("log.jsonl"), folder.path().join("inputs.jsonl")).unwrap();
    for (policy, cuts_in) in [(r#"{"quietMs": 100}"#, true), (r#"{"quietMs": 5000}"#, false)] {
        fs::write(folder.path().join("policy.json"), policy).unwrap();
        let replay = ["replay", "--policy", "policy.json", "--agent-time", "3s", "inputs.jsonl"];
        fs::write(folder.path().join("log.jsonl"), stdout(folder.path(), &replay)).unwrap();
        let read = report(folder.path(), &[]);
        assert_eq!([&read["messages"], &read["bursts"], &read["people"]], [400, 240, 24], "{policy}");
        assert_eq!(read["comparisons"], clean["comparisons"], "{policy}");
        assert_eq!(read["earlyReplies"] != 0, cuts_in, "{policy}");
    }
}

#[test]
fn a_stricter_goal_is_met_or_said_to_be_missed() {
    let folder = folder_with_log();
    let comparison = &report(folder.path(), &["--max-split", "0"])["comparisons"][0];
    assert_eq!(comparison["goalMet"], true);
    assert_eq!(comparison["recommended"]["burstsSplit"], 0.0);

    fs::write(folder.path().join("log.jsonl"), "chat,at,text\n1,1,so\n1,25001,hello").unwrap();
    assert_eq!(report(folder.path(), &["--max-split", "0"])["comparisons"][0]["goalMet"], false);
}

#[test]
fn the_plot_has_both_modes_and_every_wait() {
    let folder = folder_with_log();
    stdout(folder.path(), &["tune", "log.jsonl", "--svg", "plot.svg"]);
    let svg = fs::read_to_string(folder.path().join("plot.svg")).unwrap();
    for label in ["Without the reply loop", "With the reply loop", "fixed", "growing", "adaptive"] {
        assert!(svg.contains(label), "{label}");
    }
}

#[test]
fn a_bad_row_fails_with_its_file_and_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log.csv"), "\u{feff}chat,time,text\n1,soon,hi").unwrap();
    let output = lull(folder.path(), &["tune", "log.csv"]);
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(String::from_utf8_lossy(&output.stderr).contains("log.csv: line 2: \"soon\""));
}

#[test]
fn the_fit_learns_that_a_question_ends_a_burst() {
    let printed = stdout(folder_with_log().path(), &["fit", "log.jsonl"]);
    let weights = printed.lines().find_map(|line| line.strip_prefix("goes_on: ")).unwrap();
    let [_, question, ..]: [f64; 4] = serde_json::from_str(weights.trim_end_matches(',')).unwrap();
    assert!(question < -1.0, "{printed}");
}

#[test]
fn a_log_too_short_to_choose_by_says_so() {
    let folder = folder_with_log();
    assert!(!stdout(folder.path(), &["tune", "log.jsonl"]).contains("by chance"));
    fs::write(folder.path().join("short.csv"), "conversation,time,text\n1,2024-03-15 14:30:05,hi\n").unwrap();
    assert!(stdout(folder.path(), &["tune", "short.csv"]).contains("by chance"));
}
