//! The standard streams that are not terminals. Only a pipe goes inside as it is. Through `/proc/self/fd`, a file could
//! be opened again with more rights, and a folder would lead to the rest of the machine. So those get a pipe in between.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::thread::{self, JoinHandle};

/// What to hand to the program, and the threads that copy its output.
#[derive(Default)]
pub(crate) struct Streams {
    pub(crate) descriptors: Vec<OwnedFd>,
    pub(crate) copiers: Vec<JoinHandle<()>>,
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
        thread::spawn(move || copy(file, writer));
        self.descriptors.push(reader.into());
        Ok(())
    }

    fn add_output(&mut self, file: File) -> io::Result<()> {
        if file.metadata()?.file_type().is_fifo() {
            self.descriptors.push(file.into());
            return Ok(());
        }
        let (reader, writer) = io::pipe()?;
        self.copiers.push(thread::spawn(move || copy(reader, file)));
        self.descriptors.push(writer.into());
        Ok(())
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
pub(crate) fn copy(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if to.write_all(buffer.get(..count).unwrap_or_default()).is_err() {
            return;
        }
    }
}
