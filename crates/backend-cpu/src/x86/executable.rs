//! Maps code and calls it. Only this file depends on the host being x86-64.

#![allow(unsafe_code, reason = "calls generated code")]

use memmap2::{Mmap, MmapMut};

use crate::Error;

/// Fails unless this processor can run the code.
pub(crate) fn check_host() -> Result<(), Error> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
    {
        return Ok(());
    }
    Err(Error::UnsupportedHost)
}

/// Code that this processor can run.
#[derive(Debug)]
pub(crate) struct Executable(Mmap);

/// Serves a request, and says whether the code should go on.
type Host<'a> = &'a mut dyn FnMut() -> bool;

impl Executable {
    /// The pages are written, and only then made executable in place of writable.
    pub(crate) fn new(code: &[u8]) -> Result<Self, Error> {
        check_host()?;
        let map = || {
            let mut pages = MmapMut::map_anon(code.len())?;
            pages[..code.len()].copy_from_slice(code);
            pages.make_exec()
        };
        map().map(Self).map_err(|error| Error::Memory(error.kind()))
    }

    /// Runs the workgroups that the storage's header names.
    ///
    /// # Safety
    ///
    /// `storage` must be laid out for this code and used by no other thread, and each range in its
    /// slot table must stay valid for the access that it grants.
    #[cfg(target_arch = "x86_64")]
    pub(crate) unsafe fn run(&self, storage: *mut u8, mut host: Host) {
        type Callback = extern "sysv64" fn(&mut Host) -> bool;
        type Entry = unsafe extern "sysv64" fn(*mut u8, Callback, &mut Host);
        extern "sysv64" fn call_host(host: &mut Host) -> bool {
            host()
        }
        // SAFETY: the code starts with the entry that `Scaffold::enter` emits, and `new` has checked
        // the processor.
        unsafe {
            std::mem::transmute::<*const u8, Entry>(self.0.as_ptr())(storage, call_host, &mut host)
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) unsafe fn run(&self, _: *mut u8, _: Host) {
        unreachable!("{:?} was mapped on a host that cannot run it", self.0);
    }
}
