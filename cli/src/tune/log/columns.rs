//! Which column of a table, or key of an object, holds what.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use super::rows::{Origin, Row};
use super::words::{self, listed, plain};

/// What a column can hold.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Field {
    Conversation,
    Sender,
    /// The recipient, who with the sender makes a conversation where the log names none.
    To,
    Time,
    Text,
    /// The day, where the time has none.
    Date,
    /// What the sender is: a customer, an agent, a bot.
    Role,
    /// Whether the message came in or went out.
    Direction,
    /// What the row is: a message, a note, an event.
    Type,
    /// The message's id, by which a repeated row is known.
    Id,
    /// The sender's name, where the sender is an id.
    #[value(skip)]
    Name,
    #[value(skip)]
    Private,
    #[value(skip)]
    Status,
}

impl Field {
    const ALL: [Self; 13] = [
        Self::Conversation,
        Self::Sender,
        Self::To,
        Self::Time,
        Self::Text,
        Self::Date,
        Self::Role,
        Self::Direction,
        Self::Type,
        Self::Id,
        Self::Name,
        Self::Private,
        Self::Status,
    ];

    /// The names that exports use, as [`plain`] writes them and likeliest first.
    fn names(self) -> &'static str {
        match self {
            Self::Conversation => {
                "conversationid conversationsid conversation chatid chat threadid thread ticketid ticket \
                 ticketnumber sessionid session dialogid dialogueid roomid room channelsid channelid"
            }
            Self::Sender => {
                "senderid sender authorid author from fromid fromnumber fromphone fromphonenumber fromaddress \
                 sendernumber senderphone originator userid user sendername authorname username speaker name"
            }
            Self::To => {
                "to toid tonumber tophone tophonenumber toaddress recipientid recipient recipientnumber \
                 recipientphone receiverid receiver destination"
            }
            Self::Time => {
                "receivedat timestamp timestampms datetime sentat createdat at time timems ts created sent \
                 datesent sentdate senttime datecreated createddate createdtime createddatetime messagetime"
            }
            Self::Text => "text messagetext body messagebody content messagecontent message comment",
            Self::Date => "date day",
            Self::Role => "role sendertype authortype senderrole authorrole fromtype fromrole usertype",
            Self::Direction => {
                "direction messagedirection fromme isfromme outbound isoutbound outgoing isoutgoing \
                 inbound isinbound incoming isincoming"
            }
            Self::Type => "messagetype subtype parttype type kind eventtype event",
            Self::Id => "messageid messagesid sid id",
            Self::Name => "sendername authorname fromname username",
            Self::Private => "private isprivate internal isinternal public ispublic",
            Self::Status => "status messagestatus",
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// `--column time="Sent on"`: the user's word on where a field is.
#[derive(Debug, Clone)]
pub struct Column {
    pub field: Field,
    name: String,
}

impl FromStr for Column {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let column = text.split_once('=').and_then(|(field, name)| {
            Some(Self { field: Field::from_str(field, true).ok()?, name: name.to_owned() })
        });
        column.with_context(|| {
            let fields: Vec<String> = Field::value_variants().iter().map(Field::to_string).collect();
            format!("expected FIELD=NAME, where the field is one of {}", fields.join(", "))
        })
    }
}

/// The place of each [`Field`] among some names.
#[derive(Debug)]
pub struct Layout {
    names: Vec<String>,
    plain: Vec<String>,
    places: [Option<usize>; Field::ALL.len()],
    /// Whether these are the columns of Chatwoot, which numbers its message types.
    chatwoot: bool,
}

impl Layout {
    pub fn find<'a>(names: impl Iterator<Item = &'a str>, chosen: &[Column]) -> Self {
        let names: Vec<String> = names.map(str::to_owned).collect();
        let plain_names: Vec<String> = names.iter().map(|name| plain(name)).collect();
        let place = |wanted: &str| plain_names.iter().position(|name| name == wanted);
        let taken: Vec<usize> = chosen.iter().filter_map(|column| place(&plain(&column.name))).collect();
        let mut places = Field::ALL.map(|field| match chosen.iter().rfind(|column| column.field == field) {
            Some(column) => place(&plain(&column.name)),
            // One column may well be both the conversation and an address.
            None => (field.names().split(' ').filter_map(place))
                .find(|at| matches!(field, Field::Sender | Field::To) || !taken.contains(at)),
        });
        if places[Field::Time as usize].is_none() && !chosen.iter().any(|c| c.field == Field::Time) {
            places.swap(Field::Time as usize, Field::Date as usize);
        }
        let has = |name| place(name).is_some();
        let chatwoot = has("messagetype")
            && !has("direction")
            && (has("inboxid")
                || has("private")
                || has("sendertype")
                || (has("content") && has("createdat")));
        Self { names, plain: plain_names, places, chatwoot }
    }

    pub fn place(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    pub fn has(&self, field: Field) -> bool {
        self.place(field).is_some()
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns that hold no field, with their places.
    pub fn unread(&self) -> impl Iterator<Item = (usize, &String)> {
        self.names.iter().enumerate().filter(|&(at, _)| !self.places.contains(&Some(at)))
    }

    pub fn fields_found(&self) -> usize {
        self.places.iter().flatten().count()
    }

    /// Whether a row says which conversation it is in, by name or by its two ends.
    pub fn tells_conversation(&self) -> bool {
        self.has(Field::Conversation) || (self.has(Field::Sender) && self.has(Field::To))
    }

    /// Refuses a layout that lacks `field`, and says how to mend it.
    pub fn require(&self, field: Field, chosen: &[Column]) -> Result<()> {
        let by_ends = field == Field::Conversation
            && self.tells_conversation()
            && chosen.iter().all(|column| column.field != field);
        ensure!(by_ends || self.has(field), self.missing(field, chosen));
        Ok(())
    }

    pub fn missing(&self, field: Field, chosen: &[Column]) -> anyhow::Error {
        let names = listed(self.names.iter().map(String::as_str));
        match chosen.iter().rfind(|column| column.field == field) {
            Some(column) => anyhow!("found no column {:?} for the {field}; there are {names}", column.name),
            None => anyhow!("found no {field} column among {names}; name it with --column {field}=NAME"),
        }
    }

    /// The row whose cells `cell` gives by their place.
    pub fn row<'a>(&self, cell: impl Fn(usize) -> Cow<'a, str>) -> Row<'a> {
        let get = |field| self.place(field).map(&cell).unwrap_or_default();
        let name = |field| self.place(field).map_or("", |at| self.plain[at].as_str());
        let label =
            |field| Some(get(field)).filter(|cell| !words::is_blank(cell)).unwrap_or_default().into_owned();

        let (date, mut time) = (get(Field::Date), get(Field::Time));
        let only_time_of_day = time.find(':').is_some_and(|colon| colon <= 2);
        if only_time_of_day && !date.is_empty() {
            time = format!("{date} {time}").into();
        }
        let private = words::truth(&get(Field::Private)) == Some(!name(Field::Private).ends_with("public"));
        let never_sent = time.is_empty() && words::is_unsent(&get(Field::Status));
        let kind = label(Field::Type);
        let origin = Origin {
            conversation: label(Field::Conversation),
            sender: label(Field::Sender),
            name: label(Field::Name),
            to: label(Field::To),
            role: label(Field::Role),
            direction: words::direction(name(Field::Direction), label(Field::Direction)),
            kind: if self.chatwoot { words::chatwoot_type(kind) } else { kind },
            voice: None,
        };
        Row {
            service: private || never_sent || words::is_service(&origin.kind),
            origin,
            id: get(Field::Id),
            time,
            time_in_ms: matches!(name(Field::Time), "at" | "receivedat") || name(Field::Time).ends_with("ms"),
            text: get(Field::Text),
        }
    }
}
