//! Carries bytes both ways once a connection is permitted. They are not looked at, except for the name that a TLS
//! client asks for: servers that share an address would otherwise all be reachable under the name of one.

use std::io;

use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_buf, split};
use tokio::net::TcpStream;

use crate::Target;

const TLS_HANDSHAKE: u8 = 0x16;
const BUFFER: usize = 64 << 10;

/// The client asked for another server than the one that was permitted, or in a way that cannot be read.
pub(crate) struct OtherName;

/// Runs until both sides have closed, or either fails.
pub(crate) async fn carry(
    client: impl AsyncRead + AsyncWrite,
    mut server: TcpStream,
    target: &Target,
) -> Result<(), OtherName> {
    let (mut from_client, mut to_client) = split(client);
    let (from_server, mut to_server) = server.split();
    let outward = async {
        let opening = read_opening(&mut from_client, target).await?;
        to_server.write_all(&opening).await?;
        copy_buf(&mut BufReader::with_capacity(BUFFER, from_client), &mut to_server).await?;
        to_server.shutdown().await
    };
    // In some protocols the server speaks first, so this does not wait for the opening.
    let inward = async {
        copy_buf(&mut BufReader::with_capacity(BUFFER, from_server), &mut to_client).await?;
        to_client.shutdown().await
    };
    match tokio::try_join!(outward, inward) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(OtherName),
        _ => Ok(()),
    }
}

/// Reads the client's first bytes. If they start TLS, it reads the whole hello and checks the name in it.
async fn read_opening(client: &mut (impl AsyncRead + Unpin), target: &Target) -> io::Result<Vec<u8>> {
    let mut opening = Vec::with_capacity(4 << 10);
    client.read_buf(&mut opening).await?;
    if opening.first() != Some(&TLS_HANDSHAKE) {
        return Ok(opening);
    }
    let (mut acceptor, mut given) = (Acceptor::default(), 0);
    loop {
        if given == opening.len() && client.read_buf(&mut opening).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // The acceptor refuses a hello of more than 64 KiB.
        given += acceptor.read_tls(&mut opening.get(given..).unwrap_or_default())?;
        let Some(hello) = acceptor.accept().map_err(|_| io::ErrorKind::InvalidData)? else { continue };
        let is_same = |name: &str| Target::new(name, target.port).as_ref() == Some(target);
        // A port on loopback is one server under any of its names.
        if target.is_loopback() || hello.client_hello().server_name().is_none_or(is_same) {
            return Ok(opening);
        }
        return Err(io::ErrorKind::InvalidData.into());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::ClientConnection;
    use tokio::io::duplex;

    use super::*;

    fn hello_for(name: &'static str) -> Vec<u8> {
        let config = Arc::new(sekimori_wire::client::trust::nothing().unwrap());
        let mut bytes = Vec::new();
        ClientConnection::new(config, name.try_into().unwrap()).unwrap().write_tls(&mut bytes).unwrap();
        bytes
    }

    /// The bytes arrive a few at a time.
    async fn opening(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        let (mut writer, mut reader) = duplex(7);
        tokio::spawn(async move { writer.write_all(&bytes).await });
        read_opening(&mut reader, &Target::new("permitted.example", 443).unwrap()).await
    }

    #[tokio::test]
    async fn a_hello_passes_whole_only_for_the_permitted_name() {
        let hello = hello_for("Permitted.example");
        assert_eq!(opening(hello.clone()).await.unwrap(), hello);
        assert_eq!(opening(hello_for("other.example")).await.unwrap_err().kind(), io::ErrorKind::InvalidData);
        assert!(opening(b"\x16not TLS at all".to_vec()).await.is_err());
    }

    #[tokio::test]
    async fn other_protocols_pass_as_they_are() {
        assert_eq!(opening(b"SSH-2.0".to_vec()).await.unwrap(), b"SSH-2.0");
    }
}
