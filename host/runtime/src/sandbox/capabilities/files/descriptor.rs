//! wasi:filesystem, with our checks in front of Wasmtime's.

use std::fs::File;
use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime_wasi::FsPerms;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
    HostDescriptor, HostDirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::disk::{self, Counted, NEW_ENTRY};
use super::listing::Listing;
use crate::config::quoted;
use crate::platform;
use crate::sandbox::{CellState, Denial};
use crate::text::shortened;

/// Files, directories and listings that a call may have open at once. Each takes a descriptor or memory of the host.
const MOST_OPEN: usize = 64;

type Fd = Resource<Descriptor>;

pub(super) struct Files<'a>(pub &'a mut CellState);

fn borrowed(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

fn shown(path: &str) -> String {
    quoted(&shortened(path, 200))
}

impl Files<'_> {
    fn wasi(&mut self) -> WasiFilesystemCtxView<'_> {
        self.0.filesystem()
    }

    fn refuse(&self, denial: Denial) -> FsError {
        self.0.invocation.deny(denial);
        ErrorCode::NotPermitted.into()
    }

    /// Wasmtime refuses these writes too, but without a reason.
    fn check_writable(&self, fd: &Fd, what: &str) -> FsResult<()> {
        let access = match self.0.table.get(fd)? {
            Descriptor::File(file) => file.perms,
            Descriptor::Dir(dir) => dir.perms,
        };
        if access == FsPerms::ReadWrite {
            return Ok(());
        }
        self.0.invocation.check_may_write(what).map_err(|_| ErrorCode::NotPermitted)?;
        let denial = Denial::new(format!("writing {what} in a read-only directory"));
        Err(self.refuse(denial.allowed_by("write = true, in that entry of `dirs`")))
    }

    /// Notes that Wasmtime refused a path, which it does when the path leads out of its directory.
    fn noting_escape<T>(&self, path: &str, result: FsResult<T>) -> FsResult<T> {
        match result {
            Err(error) if error.downcast_ref() == Some(&ErrorCode::NotPermitted) => {
                Err(self.refuse(Denial::new(format!("the path {path}, which leads out of its directory"))))
            }
            other => other,
        }
    }

    /// Whether the path exists. Opening a FIFO or a device could block a thread for ever, and moving a link
    /// could make it point elsewhere.
    async fn check_plain(&mut self, fd: &Fd, flags: PathFlags, path: &str) -> FsResult<bool> {
        match self.wasi().stat_at(borrowed(fd), flags, path.to_owned()).await.map(|stat| stat.type_) {
            Ok(DescriptorType::RegularFile | DescriptorType::Directory) => Ok(true),
            Ok(_) => Err(self.refuse(Denial::new(format!("{}, which is not a plain file or directory", shown(path))))),
            Err(error) if error.downcast_ref() == Some(&ErrorCode::NoEntry) => Ok(false),
            Err(error) => self.noting_escape(&shown(path), Err(error)),
        }
    }

    async fn plain_file(&mut self, fd: &Fd, path: &str) -> Option<Arc<File>> {
        let (mut wasi, unfollowed) = (self.wasi(), PathFlags::empty());
        let stat = wasi.stat_at(borrowed(fd), unfollowed, path.to_owned()).await.ok()?;
        (stat.type_ == DescriptorType::RegularFile).then_some(())?;
        let opened =
            wasi.open_at(borrowed(fd), unfollowed, path.to_owned(), OpenFlags::empty(), DescriptorFlags::READ).await;
        match self.0.table.delete(opened.ok()?) {
            Ok(Descriptor::File(file)) => Some(file.file),
            _ => None,
        }
    }

    fn check_room_to_open(&mut self) -> FsResult<()> {
        let files = &mut self.0.files;
        files.open.retain(|file| file.strong_count() > 0);
        if files.open.len() + files.listings < MOST_OPEN {
            return Ok(());
        }
        Err(self.refuse(Denial::new(format!("more than {MOST_OPEN} open files"))))
    }

    fn spend(&self, bytes: u64) -> FsResult<()> {
        Ok(disk::spend(&self.0.invocation, bytes)?)
    }

    /// Pays for making the file this long. A hole takes no disk today, but it does once the file is copied.
    fn spend_to_reach(&self, fd: &Fd, length: u64) -> FsResult<()> {
        self.check_writable(fd, "a file")?;
        match self.0.table.get(fd)? {
            Descriptor::File(file) => self.spend(length.saturating_sub(file.file.metadata()?.len())),
            Descriptor::Dir(_) => Ok(()),
        }
    }

    fn counted(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let counted = Counted { file: self.0.table.delete(stream)?, call: self.0.invocation.clone() };
        Ok(self.0.table.push(Box::new(counted) as DynOutputStream)?)
    }
}

/// Functions that need no check of ours.
macro_rules! unchanged {
    ($(async fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(async fn $name(&mut self, $($argument: $kind),*) -> $result {
            self.wasi().$name($($argument),*).await
        })*
    };
}

impl HostDescriptor for Files<'_> {
    unchanged! {
        async fn advise(fd: Fd, offset: u64, length: u64, advice: Advice) -> FsResult<()>;
        async fn sync(fd: Fd) -> FsResult<()>;
        async fn sync_data(fd: Fd) -> FsResult<()>;
        async fn get_flags(fd: Fd) -> FsResult<DescriptorFlags>;
        async fn get_type(fd: Fd) -> FsResult<DescriptorType>;
        async fn stat(fd: Fd) -> FsResult<DescriptorStat>;
        async fn read(fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)>;
        async fn readlink_at(fd: Fd, path: String) -> FsResult<String>;
        async fn is_same_object(fd: Fd, other: Fd) -> wasmtime::Result<bool>;
        async fn metadata_hash(fd: Fd) -> FsResult<MetadataHashValue>;
        async fn metadata_hash_at(fd: Fd, flags: PathFlags, path: String) -> FsResult<MetadataHashValue>;
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.wasi().read_via_stream(fd, offset)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        HostDescriptor::drop(&mut self.wasi(), fd)
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let name = shown(&path);
        let stat = self.wasi().stat_at(fd, flags, path).await;
        self.noting_escape(&name, stat)
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        how: OpenFlags,
        mode: DescriptorFlags,
    ) -> FsResult<Fd> {
        if how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || mode.contains(DescriptorFlags::WRITE) {
            self.check_writable(&fd, &shown(&path))?;
        }
        self.check_room_to_open()?;
        let grants = self.0.invocation.grants.clone();
        let _no_renames = grants.dirs.renaming.read().await;
        let is_new = !self.check_plain(&fd, flags, &path).await? && how.contains(OpenFlags::CREATE);
        if is_new {
            self.spend(NEW_ENTRY)?;
        }
        let opened = self.wasi().open_at(fd, flags, path, how, mode).await?;
        let file = match self.0.table.get(&opened)? {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(dir) => &dir.dir,
        };
        self.0.files.open.push(Arc::downgrade(file));
        if is_new {
            self.0.files.created.insert(platform::identity(file)?);
        }
        Ok(opened)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        self.check_room_to_open()?;
        let stream = self.wasi().read_directory(fd).await?;
        let listing = Listing::new(self.0.table.delete(stream)?);
        if listing.hides_names && !std::mem::replace(&mut self.0.files.warned_of_names, true) {
            tracing::warn!("`{}` cannot see some files, whose names are not UTF-8", self.0.invocation.grants.plugin);
        }
        self.0.memory.charge(listing.bytes).map_err(FsError::trap)?;
        self.0.files.listings += 1;
        // The guest's handle has Wasmtime's type, and only the two functions below look behind it.
        Ok(Resource::new_own(self.0.table.push(listing)?.rep()))
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.spend_to_reach(&fd, size)?;
        self.wasi().set_size(fd, size).await
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.spend_to_reach(&fd, offset)?;
        self.spend(bytes.len() as u64)?;
        self.wasi().write(fd, bytes, offset).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.spend_to_reach(&fd, offset)?;
        let stream = self.wasi().write_via_stream(fd, offset)?;
        self.counted(stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.check_writable(&fd, "a file")?;
        let stream = self.wasi().append_via_stream(fd)?;
        self.counted(stream)
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        self.check_writable(&fd, "a file")?;
        self.wasi().set_times(fd, accessed, modified).await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        self.check_writable(&fd, &shown(&path))?;
        // Wasmtime may open the file to set its times.
        let grants = self.0.invocation.grants.clone();
        let _no_renames = grants.dirs.renaming.read().await;
        self.check_plain(&fd, flags, &path).await?;
        self.wasi().set_times_at(fd, flags, path, accessed, modified).await
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let name = shown(&path);
        self.check_writable(&fd, &name)?;
        self.spend(NEW_ENTRY)?;
        let made = self.wasi().create_directory_at(fd, path).await;
        self.noting_escape(&name, made)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let name = shown(&path);
        self.check_writable(&fd, &name)?;
        let removed = self.wasi().remove_directory_at(fd, path).await;
        self.noting_escape(&name, removed)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let name = shown(&path);
        self.check_writable(&fd, &name)?;
        let removed = self.wasi().unlink_file_at(fd, path).await;
        self.noting_escape(&name, removed)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, to_fd: Fd, to_path: String) -> FsResult<()> {
        let to_name = shown(&to_path);
        self.check_writable(&fd, &shown(&path))?;
        self.check_writable(&to_fd, &to_name)?;
        let grants = self.0.invocation.grants.clone();
        let _no_opens = grants.dirs.renaming.write().await;
        self.check_plain(&fd, PathFlags::empty(), &path).await?;
        // WASI has no modes, so a draft that is saved over a private file would make it public.
        if !self.0.files.created.is_empty()
            && let Some(replaced) = self.plain_file(&to_fd, &to_path).await
            && let Some(draft) = self.plain_file(&fd, &path).await
            && self.0.files.created.contains(&platform::identity(&draft)?)
        {
            platform::copy_access(&replaced, &draft)?;
        }
        let renamed = self.wasi().rename_at(fd, path, to_fd, to_path).await;
        self.noting_escape(&to_name, renamed)
    }

    // A link is harmless in here, but leads the host's own programs wherever the plugin likes.
    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, path: String) -> FsResult<()> {
        Err(self.refuse(Denial::new(format!("making the link {}", shown(&path)))))
    }

    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        Err(self.refuse(Denial::new(format!("making the link {}", shown(&path)))))
    }
}

impl HostDirectoryEntryStream for Files<'_> {
    async fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.0.table.get_mut(&Resource::<Listing>::new_borrow(listing.rep()))?.entries.next().transpose()
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        let listing = self.0.table.delete(Resource::<Listing>::new_own(listing.rep()))?;
        self.0.memory.release(listing.bytes);
        self.0.files.listings -= 1;
        Ok(())
    }
}

impl types::Host for Files<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        self.wasi().filesystem_error_code(error)
    }
}

impl preopens::Host for Files<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        self.0.files.looked_for_dirs = true;
        preopens::Host::get_directories(&mut self.wasi())
    }
}
