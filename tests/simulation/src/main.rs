//! Explores a range of seeds, or replays one step by step.

use std::error::Error;

use lull_simulation::{Mode, Story, explore, play};

const USAGE: &str = "usage: lull-simulation queue|index SEED|FIRST..END";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (mode, seeds) = match arguments.as_slice() {
        [mode, seeds] if mode == "queue" => (Mode::Queue, seeds),
        [mode, seeds] if mode == "index" => (Mode::Index, seeds),
        _ => return Err(USAGE.into()),
    };
    let tally = if let Some((first, end)) = seeds.split_once("..") {
        explore(mode, first.parse()?..end.parse()?).map_err(|broken| {
            eprintln!("{broken}");
            "a promise was broken"
        })?
    } else {
        let story = Story { trace: true, ..Story::draw(mode, seeds.parse()?) };
        println!("{:?}\n{:?}", story.policy, story.weather);
        play(story)?.tally
    };
    println!("{tally:#?}");
    Ok(())
}
