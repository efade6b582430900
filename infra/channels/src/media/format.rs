//! The formats that are served under their own type. It is a list of what is safe, so that no page, script
//! or SVG can be on it by oversight.

use lull_core::MediaKind;

/// The extension of anything else.
pub(super) const UNKNOWN: &str = "bin";

/// Extensions and media types. The first of each is the one that models' APIs know.
#[derive(Clone, Copy)]
pub(super) struct Format(&'static [&'static str], &'static [&'static str]);

const FORMATS: [Format; 31] = [
    Format(&["jpg", "jpeg"], &["image/jpeg", "image/jpg"]),
    Format(&["png"], &["image/png"]),
    Format(&["gif"], &["image/gif"]),
    Format(&["webp"], &["image/webp"]),
    Format(&["heic", "heif"], &["image/heic", "image/heif"]),
    Format(&["bmp"], &["image/bmp"]),
    Format(&["tiff", "tif"], &["image/tiff"]),
    Format(&["ogg", "oga", "opus"], &["audio/ogg", "audio/opus"]),
    Format(&["mp3"], &["audio/mpeg", "audio/mp3"]),
    Format(&["m4a"], &["audio/mp4", "audio/m4a", "audio/x-m4a"]),
    Format(&["aac"], &["audio/aac"]),
    Format(&["amr"], &["audio/amr", "audio/amr-nb"]),
    Format(&["caf"], &["audio/x-caf"]),
    Format(&["flac"], &["audio/flac", "audio/x-flac"]),
    Format(&["wav"], &["audio/wav", "audio/x-wav", "audio/vnd.wave"]),
    Format(&["mp4"], &["video/mp4"]),
    Format(&["mov"], &["video/quicktime"]),
    Format(&["3gp"], &["video/3gpp"]),
    Format(&["webm"], &["video/webm"]),
    Format(&["webm"], &["audio/webm"]),
    Format(&["pdf"], &["application/pdf"]),
    Format(&["txt"], &["text/plain"]),
    Format(&["csv"], &["text/csv"]),
    Format(&["vcf"], &["text/vcard", "text/x-vcard"]),
    Format(&["zip"], &["application/zip"]),
    Format(&["doc"], &["application/msword"]),
    Format(&["xls"], &["application/vnd.ms-excel"]),
    Format(&["ppt"], &["application/vnd.ms-powerpoint"]),
    Format(&["docx"], &["application/vnd.openxmlformats-officedocument.wordprocessingml.document"]),
    Format(&["xlsx"], &["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"]),
    Format(&["pptx"], &["application/vnd.openxmlformats-officedocument.presentationml.presentation"]),
];

impl Format {
    pub fn of_mime(mime: &str) -> Option<Self> {
        FORMATS.into_iter().find(|format| format.1.contains(&mime))
    }

    /// By the end of a name or a URL.
    pub fn of_name(name: &str) -> Option<Self> {
        let extension = name.split('?').next()?.rsplit_once('.')?.1.to_ascii_lowercase();
        FORMATS.into_iter().find(|format| format.0.contains(&&*extension))
    }

    pub fn extension(self) -> &'static str {
        self.0[0]
    }

    pub fn mime(self) -> &'static str {
        self.1[0]
    }
}

/// A media type without its parameters, unless it says nothing.
pub(super) fn essence(mime: &str) -> Option<String> {
    let essence = mime.split(';').next()?.trim().to_ascii_lowercase();
    (essence.contains('/') && essence != "application/octet-stream").then_some(essence)
}

pub(super) fn kind(mime: &str) -> MediaKind {
    match mime.split('/').next() {
        // An agent hands an image to its model, which would refuse a drawing's source.
        Some("image") if Format::of_mime(mime).is_some() => MediaKind::Image,
        Some("audio") => MediaKind::Audio,
        Some("video") => MediaKind::Video,
        _ => MediaKind::File,
    }
}
