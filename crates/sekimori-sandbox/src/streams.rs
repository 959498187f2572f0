//! The standard streams that are not terminals. Only a pipe goes inside as it is. Through `/proc/self/fd`, a file could
//! be opened again with more rights, and a folder would lead to the rest of the machine. So those get a pipe in between.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

/// What to hand to the program, and the threads that copy its output.
#[derive(Default)]
pub(crate) struct Streams {
    pub(crate) descriptors: Vec<OwnedFd>,
    pub(crate) copiers: Vec<JoinHandle<io::Result<()>>>,
    input: Option<FileInput>,
}

/// A file on stdin. The pipe reads ahead in it, so what the program has left must be given back.
struct FileInput {
    file: File,
    pipe: PipeReader,
    is_over: Arc<AtomicBool>,
}

impl Streams {
    /// Gives a descriptor for each of stdin, stdout and stderr that is not on the terminal, in that order.
    pub(crate) fn open([has_keyboard, has_screen, has_error_screen]: [bool; 3]) -> io::Result<Self> {
        let mut streams = Self::default();
        let (stdout, stderr) = (duplicate(io::stdout().as_fd())?, duplicate(io::stderr().as_fd())?);
        let is_one_file = identity(&stdout)? == identity(&stderr)?;
        if !has_keyboard {
            streams.add_input(duplicate(io::stdin().as_fd())?)?;
        }
        if !has_screen {
            streams.add_output(stdout)?;
        }
        if !has_error_screen {
            match streams.descriptors.last() {
                // After `2>&1`, one pipe keeps the two in order.
                Some(stdout) if is_one_file => streams.descriptors.push(stdout.try_clone()?),
                _ => streams.add_output(stderr)?,
            }
        }
        Ok(streams)
    }

    fn add_input(&mut self, file: File) -> io::Result<()> {
        if file.metadata()?.file_type().is_fifo() {
            self.descriptors.push(file.into());
            return Ok(());
        }
        let (reader, writer) = io::pipe()?;
        let is_over = Arc::new(AtomicBool::new(false));
        if file.metadata()?.is_file() {
            self.input =
                Some(FileInput { file: file.try_clone()?, pipe: reader.try_clone()?, is_over: is_over.clone() });
        }
        thread::spawn(move || copy(file, writer, &is_over));
        self.descriptors.push(reader.into());
        Ok(())
    }

    fn add_output(&mut self, file: File) -> io::Result<()> {
        if file.metadata()?.file_type().is_fifo() {
            self.descriptors.push(file.into());
            return Ok(());
        }
        let (reader, writer) = io::pipe()?;
        self.copiers.push(thread::spawn(move || copy(reader, file, &AtomicBool::new(false))));
        self.descriptors.push(writer.into());
        Ok(())
    }

    /// Blocks until all output is written, once nothing runs inside any more. It fails if some has been lost.
    pub(crate) fn finish(self) -> io::Result<()> {
        if let Some(FileInput { mut file, mut pipe, is_over }) = self.input {
            is_over.store(true, Ordering::Relaxed);
            let unread = io::copy(&mut pipe, &mut io::sink())?;
            file.seek_relative(-i64::try_from(unread).map_err(io::Error::other)?)?;
        }
        let ends: Vec<_> = self.copiers.into_iter().filter_map(|copier| copier.join().ok()).collect();
        // A reader that has seen enough is no fault.
        ends.into_iter().filter(|end| !end.as_ref().is_err_and(|it| it.kind() == ErrorKind::BrokenPipe)).collect()
    }
}

fn duplicate(stream: BorrowedFd<'_>) -> io::Result<File> {
    stream.try_clone_to_owned().map(File::from)
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Copies until either side ends, which the other then sees as a closed pipe. `io::copy` would splice, and a splice
/// that waits for input keeps the pipe locked against its reader.
fn copy(mut from: impl Read, mut to: impl Write, is_over: &AtomicBool) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while !is_over.load(Ordering::Relaxed) {
        let count @ 1.. = from.read(&mut buffer)? else { break };
        to.write_all(buffer.get(..count).unwrap_or_default())?;
    }
    Ok(())
}
