//! Typed indices, and dense tables that only they can index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small id that indexes an [`EntityVec`]. Declare one with [`entity!`](crate::entity!).
pub trait Entity: Copy + Eq {
    /// The id at this position.
    fn new(index: usize) -> Self;
    /// The id's position.
    fn index(self) -> usize;
}

/// Declares an [`Entity`] that prints as a prefix and a number.
///
/// ```
/// ir_core::entity!(pub struct Label = "label");
/// assert_eq!(Label::new(3).to_string(), "label3");
/// ```
#[macro_export]
macro_rules! entity {
    ($(#[$meta:meta])* $vis:vis struct $name:ident = $prefix:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(u32);

        #[allow(dead_code, unreachable_pub)]
        impl $name {
            /// Marks an empty place in a table, where an `Option` would double its size.
            pub const NONE: Self = Self(u32::MAX);

            /// The id at this position.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The id's position.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// The id that follows this one.
            #[inline]
            pub const fn next(self) -> Self {
                Self(self.0 + 1)
            }

            /// The id that precedes this one.
            #[inline]
            pub const fn previous(self) -> Self {
                Self(self.0 - 1)
            }
        }

        impl $crate::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// A vector indexed by one kind of id.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct EntityVec<K, V> {
    items: Vec<V>,
    #[serde(skip)]
    key: PhantomData<K>,
}

impl<K: Entity, V> EntityVec<K, V> {
    /// An empty table.
    pub fn new() -> Self {
        Vec::new().into()
    }

    /// An empty table with room for `capacity` items.
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    /// A table of `len` copies of `item`.
    pub fn filled(item: V, len: usize) -> Self
    where
        V: Clone,
    {
        vec![item; len].into()
    }

    /// Appends an item and returns its id.
    #[inline]
    pub fn push(&mut self, item: V) -> K {
        let key = self.next_key();
        self.items.push(item);
        key
    }

    /// The id that the next item will get.
    #[inline]
    pub fn next_key(&self) -> K {
        K::new(self.items.len())
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there is no item.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The item, if the id is in range.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.items.get(key.index())
    }

    /// Every id, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.len()).map(K::new)
    }

    /// Every id with its item.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.keys().zip(&self.items)
    }

    /// The items.
    pub fn values(&self) -> std::slice::Iter<'_, V> {
        self.items.iter()
    }

    /// The items, to change.
    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, V> {
        self.items.iter_mut()
    }

    /// The vector underneath.
    pub fn raw(&self) -> &[V] {
        &self.items
    }

    /// The vector underneath, to clear, resize or reorder.
    pub fn raw_mut(&mut self) -> &mut Vec<V> {
        &mut self.items
    }
}

impl<K: Entity, V> Default for EntityVec<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> From<Vec<V>> for EntityVec<K, V> {
    fn from(items: Vec<V>) -> Self {
        let key = PhantomData;
        Self { items, key }
    }
}

impl<K, V> FromIterator<V> for EntityVec<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<K: Entity, V> Index<K> for EntityVec<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.items[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for EntityVec<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.items[key.index()]
    }
}
