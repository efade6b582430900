mod exports;
mod own;

use clap::Parser;

use super::*;

const CLEAN: &str = "\
conversation,sender,time,text
7,ana,2024-03-15T14:30:05.250Z,hi
7,ana,2024-03-15T14:30:08.250Z,\"open, today?\"
7,agent,2024-03-15T14:30:12.250Z,yes
7,ana,2024-03-15T14:30:15.250Z,thanks
";

fn parse(text: &str, options: &[&str]) -> Result<Traffic> {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        log: LogOptions,
    }
    Command::try_parse_from([&["tune"], options].concat())?.log.parse(text)
}

fn refusal(text: &str) -> String {
    refusal_with(text, &[])
}

fn refusal_with(text: &str, options: &[&str]) -> String {
    format!("{:#}", parse(text, options).unwrap_err())
}

/// Each person's messages, as their text and whether the burst goes on.
fn bursts(traffic: &Traffic) -> Vec<Vec<(&str, bool)>> {
    let people = traffic.people.iter();
    people.map(|person| person.messages.iter().map(|said| (&*said.text, said.goes_on)).collect()).collect()
}

#[test]
fn our_side_ends_a_burst_and_is_not_waited_for() {
    let traffic = parse(CLEAN, &[]).unwrap();
    assert_eq!(bursts(&traffic), [[("hi", true), ("open, today?", false), ("thanks", false)]]);
    assert_eq!((traffic.reading.our_messages, traffic.people[0].messages[0].at), (1, 1_710_513_005_250));
}

#[test]
fn thirty_seconds_of_silence_end_a_burst() {
    let traffic = parse("chat,at,text\n1,1,a\n1,30001,b\n1,60002,c", &[]).unwrap();
    assert_eq!(bursts(&traffic), [[("a", true), ("b", false), ("c", false)]]);
}

#[test]
fn exports_read_like_the_clean_file() {
    let spreadsheet = "Chats of March;;;;\r\n\r\nTicket ID;Date;Time (UTC);Author;Message\r\n\
        7;15/03/2024;14:30:15.250;ana;thanks\r\n;;;;\r\n7;15/03/2024;14:30:12.250;Agent;yes\r\n\
        7;15/03/2024;14:30:08.250;ana;open, today?\r\n7;15/03/2024;14:30:05.250; ana ;hi\r\n";
    let lines = r#"{"conversationId": 7, "direction": "inbound", "sent_at": 1710513005.25, "body": "hi"}

        {"conversationId": "7", "direction": "inbound", "sent_at": 1710513008.25, "body": "open, today?"}
        {"conversationId": 7, "direction": "outbound", "sent_at": 1710513012.25}
        {"conversationId": 7, "direction": "inbound", "sent_at": "1710513015.25", "body": "thanks"}"#;
    let nested = r#"[{"id": "7", "messages": [
        {"at": 1710513005250, "from": {"id": 1}, "text": "hi"},
        {"at": 1710513008250, "from": {"id": 1}, "text": {"body": "open, today?"}},
        {"at": 1710513012250, "from": "bot", "text": "yes"},
        {"at": 1710513015250, "from": {"id": 1}, "text": "thanks"}]}]"#;
    let clean = parse(CLEAN, &[]).unwrap();
    for export in [spreadsheet, lines, nested] {
        assert_eq!(parse(export, &[]).unwrap().people, clean.people, "{export}");
    }
}

#[test]
fn options_name_what_is_not_known() {
    let export = CLEAN.replace("time,", "Enviado em,").replace("agent", "Loja");
    let columns = r#""conversation", "sender", "Enviado em", "text""#;
    assert_eq!(
        refusal(&export),
        format!("line 1: found no time column among {columns}; name it with --column time=NAME")
    );
    assert_eq!(
        refusal_with(&export, &["--column", "time=Sent"]),
        format!(r#"line 1: found no column "Sent" for the time; there are {columns}"#)
    );
    let options = ["--column", "time=Enviado em", "--ours", "loja"];
    assert_eq!(parse(&export, &options).unwrap(), parse(CLEAN, &[]).unwrap());
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let rows = [
        ("7,ana,yesterday,hi", "\"yesterday\" is not a date"),
        (",ana,2024-03-15 14:31:05,hi", "the conversation is empty"),
        ("7,ana", "the time is empty"),
        ("7,ana,2024-03-15 14:31:05,yes, please", "the row has 5 cells"),
        ("7,ana,2024-03-15 14:31:05,\"hi\n7,ana,2024-03-15 14:31:06,there", "a quote is opened"),
    ];
    for (row, cause) in rows {
        for newline in ["\n", "\r\n"] {
            let refusal = refusal(&format!("{CLEAN}\n{row}\n").replace('\n', newline));
            assert!(refusal.starts_with(&format!("line 7: {cause}")), "{refusal}");
        }
    }
    let first = r#"{"chat": 1, "at": 5, "text": "hi"}"#;
    assert!(refusal(&format!("// March\n{first}")).contains("not valid JSON"));
    assert!(refusal(&format!("{first}\n\n{{\"chat\": 1}}")).starts_with("line 3: found no time"));
    assert!(refusal(&format!("{first}\n\n{{\"chat\" 1}}")).contains("line 3"));
}

#[test]
fn a_log_that_cannot_show_bursts_is_refused() {
    assert!(refusal("").contains("empty"));
    assert!(refusal("chat,at,text\n1,5,").contains("every text is empty"));
    assert!(refusal("chat,time,text\n").contains("no messages"));
    assert!(refusal("chat,time,text\n1,2024-03-15 14:30,a\n1,2024-03-15 14:31,b").contains("whole minute"));
    assert!(refusal(r#"{"chat": 1, "at": 5, "words": "hi"}"#).contains("no text column"));
}

#[test]
fn whole_seconds_get_fractions_and_keep_their_order() {
    let traffic = parse("chat,time,text\n1,1710513005,a\n1,1710513005,b\n1,1710513006,c", &[]).unwrap();
    assert_eq!(bursts(&traffic), [[("a", true), ("b", true), ("c", false)]]);
    let times: Vec<u64> = traffic.people[0].messages.iter().map(|said| said.at).collect();
    assert!(times.is_sorted_by(|a, b| a < b));
    assert!(times.iter().map(|at| at / 1000).eq([1_710_513_005, 1_710_513_005, 1_710_513_006]));
}
