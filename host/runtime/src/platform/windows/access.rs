//! Who may use a file. The system and the administrators count as Unix's root does.

use std::ffi::{OsStr, c_void};
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_EXECUTE, GENERIC_READ, HANDLE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, ACL, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, SetKernelObjectSecurity, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_GENERIC_EXECUTE, FILE_GENERIC_READ, FILE_GENERIC_WRITE,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_DATA, OPEN_ALWAYS, READ_CONTROL, ReOpenFile,
    WRITE_DAC,
};
use windows_sys::Win32::System::SystemServices::{ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::check;
use super::files::open_for;

/// The system, the administrators, and two names for whoever owns the file.
const TRUSTED: [&str; 4] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4"];
const READING: u32 = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE | GENERIC_READ | GENERIC_EXECUTE;
const SHARED: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

pub(in crate::platform) fn create_private_dir(path: &Path) -> io::Result<()> {
    if path.is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_private_dir)?;
    // SAFETY: the name ends in a zero, and both arguments outlive the call.
    let created = privately(path, |name, access| check(unsafe { CreateDirectoryW(name.as_ptr(), access) }));
    // Another process may have got there first.
    created.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

pub(in crate::platform) fn create_private_file(path: &Path) -> io::Result<File> {
    // Without the right to write anywhere, every write appends. A lock needs the right to read.
    let rights = FILE_GENERIC_READ | (FILE_GENERIC_WRITE & !FILE_WRITE_DATA);
    // SAFETY: the name ends in a zero, both arguments outlive the call, and the handle is new.
    privately(path, |name, access| unsafe {
        owned(CreateFileW(name.as_ptr(), rights, SHARED, access, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, null_mut()))
    })
}

/// Runs `create` with the path's name, and with access that inherits nothing and admits no other user.
fn privately<T>(path: &Path, create: impl FnOnce(&[u16], &SECURITY_ATTRIBUTES) -> io::Result<T>) -> io::Result<T> {
    let path = std::path::absolute(path)?;
    let (dir, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
    // Only a canonical path may be longer than 260 characters.
    let name = wide(dir.canonicalize()?.join(name))?;

    let rules = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)", this_user()?))?;
    let mut descriptor = Local(null_mut());
    // SAFETY: the text ends in a zero, and the size need not be asked for.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    create(&name, &SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: descriptor.0, bInheritHandle: 0 })
}

/// Entries that only the directory's files inherit count too.
pub(crate) fn only_we_can_write(dir: &Path) -> io::Result<bool> {
    let (security, user) = (Security::of(&open_for(READ_CONTROL, dir)?)?, this_user()?);
    // No list at all, as on FAT, admits everyone.
    if security.owner.is_null() || security.list.is_null() {
        return Ok(false);
    }
    // SAFETY: all of these point into the descriptor, which `security` keeps. Each entry starts with a header, and
    // is read further only as the type that the header names.
    unsafe {
        let mut writers = vec![name_of(security.owner)?];
        for index in 0..(*security.list).AceCount {
            let mut entry = null_mut();
            check(GetAce(security.list, index.into(), &mut entry))?;
            let allowed = entry.cast::<ACCESS_ALLOWED_ACE>();
            match (*entry.cast::<ACE_HEADER>()).AceType.into() {
                ACCESS_DENIED_ACE_TYPE => {}
                ACCESS_ALLOWED_ACE_TYPE if (*allowed).Mask & !READING == 0 => {}
                ACCESS_ALLOWED_ACE_TYPE => writers.push(name_of((&raw mut (*allowed).SidStart).cast())?),
                _ => return Ok(false),
            }
        }
        Ok(writers.iter().all(|writer| *writer == user || TRUSTED.contains(&writer.as_str())))
    }
}

/// The list is copied as it is: `SetSecurityInfo` would add what `to` inherits where it lies now.
pub(crate) fn copy_access(from: &File, to: &File) -> io::Result<()> {
    let security = Security::of(from)?;
    if security.list.is_null() {
        return Ok(());
    }
    // SAFETY: `to` is open, the handle that comes back is new, and `security` keeps the descriptor.
    unsafe {
        let to = owned(ReOpenFile(to.as_raw_handle(), READ_CONTROL | WRITE_DAC, SHARED, 0))?;
        check(SetKernelObjectSecurity(to.as_raw_handle(), DACL_SECURITY_INFORMATION, security.descriptor.0))
    }
}

/// A file's owner and access list, which point into its descriptor.
struct Security {
    owner: PSID,
    list: *mut ACL,
    descriptor: Local,
}

impl Security {
    fn of(file: &File) -> io::Result<Self> {
        let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), Local(null_mut()));
        let (file, parts) = (file.as_raw_handle(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION);
        let (group, audits) = (null_mut(), null_mut());
        // SAFETY: the handle is open, and the parts that are not asked for may be null.
        match unsafe {
            GetSecurityInfo(file, SE_FILE_OBJECT, parts, &mut owner, group, &mut list, audits, &mut descriptor.0)
        } {
            0 => Ok(Self { owner, list, descriptor }),
            error => Err(io::Error::from_raw_os_error(error as i32)),
        }
    }
}

/// Memory that the system allocated for us, or null.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it came from a function that says to free it so, and null is ignored.
        unsafe { LocalFree(self.0) };
    }
}

fn this_user() -> io::Result<String> {
    // Room for a `TOKEN_USER` and the longest identifier, which has 68 bytes.
    let (mut token, mut answer, mut length) = (null_mut(), [0_u64; 16], 0);
    let (size, answer) = (size_of_val(&answer) as u32, answer.as_mut_ptr().cast::<TOKEN_USER>());
    // SAFETY: the token's handle is new, and the buffer has this size and a pointer's alignment. Once filled, it
    // starts with a `TOKEN_USER` that points into it.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, answer.cast(), size, &mut length))?;
        name_of((*answer).User.Sid)
    }
}

/// An identifier as text, such as `S-1-5-18`.
///
/// # Safety
///
/// It must point to a valid identifier.
unsafe fn name_of(identifier: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the caller vouches for the identifier, and the text that comes back ends in a zero.
    unsafe {
        check(ConvertSidToStringSidW(identifier, &mut text))?;
        let _freed = Local(text.cast());
        let units: Vec<u16> = (0..).map(|index| *text.add(index)).take_while(|unit| *unit != 0).collect();
        Ok(String::from_utf16_lossy(&units))
    }
}

/// # Safety
///
/// The handle must be the result of the last call to the system, which opened a file.
unsafe fn owned(handle: HANDLE) -> io::Result<File> {
    check((handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is open, and nothing else has it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    match text.as_ref().as_encoded_bytes().contains(&0) {
        true => Err(io::ErrorKind::InvalidFilename.into()),
        false => Ok(text.as_ref().encode_wide().chain([0]).collect()),
    }
}
