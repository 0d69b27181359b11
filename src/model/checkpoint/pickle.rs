//! Reads a Python pickle as plain data. A call in it is recorded, and nothing that it names is run.
//!
//! It covers the opcodes that `torch.save` writes for a state dict, as listed in `pickletools`.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

/// Far above what a state dict needs, and low enough to bound the depth of nesting.
const DEEPEST: usize = 64;

#[derive(Clone, Default)]
pub enum Object {
    /// `None`, a bool, a float or a huge number: nothing that locates a tensor.
    #[default]
    Other,
    Int(usize),
    /// A string, or a global's `module.name`.
    Text(Rc<str>),
    /// A tuple, a list, a dict as key, value, key, value, or a call as callee, arguments.
    Items(usize, Rc<Vec<Object>>),
}

impl Object {
    fn of(items: Vec<Object>) -> Result<Self> {
        let mut object = Self::Items(0, Rc::default());
        object.extend(items)?;
        Ok(object)
    }

    fn extend(&mut self, more: Vec<Object>) -> Result<()> {
        let Self::Items(depth, items) = self else { bail!("items are added to a plain value") };
        for item in &more {
            if let Self::Items(inner, _) = item {
                *depth = (*depth).max(inner + 1);
            }
        }
        ensure!(*depth <= DEEPEST, "it nests too deeply");
        Rc::make_mut(items).extend(more);
        Ok(())
    }

    pub fn items(&self) -> &[Object] {
        if let Self::Items(_, items) = self { items } else { &[] }
    }

    pub fn int(&self) -> Option<usize> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

pub fn take<'a>(input: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    input.split_off(..count).context("it ends too soon")
}

/// A little-endian whole number of `bytes` bytes.
pub fn number(input: &mut &[u8], bytes: usize) -> Result<usize> {
    Ok(take(input, bytes)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

fn text(input: &mut &[u8], length_bytes: usize) -> Result<Object> {
    let length = number(input, length_bytes)?;
    Ok(Object::Text(String::from_utf8_lossy(take(input, length)?).into()))
}

fn line(input: &mut &[u8]) -> Result<String> {
    let end = input.iter().position(|&byte| byte == b'\n').context("it ends too soon")?;
    Ok(String::from_utf8_lossy(take(input, end + 1)?).trim_end().into())
}

/// Reads one pickle from the front of `input`.
pub fn read(input: &mut &[u8]) -> Result<Object> {
    let mut stack: Vec<Object> = Vec::new();
    let mut marks: Vec<usize> = Vec::new();
    let mut memo: HashMap<usize, Object> = HashMap::new();
    loop {
        let opcode = take(input, 1)?[0];
        let operands = match opcode {
            b't' | b'e' | b'u' => {
                marks.pop().and_then(|mark| stack.len().checked_sub(mark)).context("a mark is missing")?
            }
            b'.' | b'a' | b'b' | 0x85 => 1,
            b's' | b'R' | 0x86 | 0x93 => 2,
            0x87 => 3,
            _ => 0,
        };
        let operands = stack.split_off(stack.len().checked_sub(operands).context("an operand is missing")?);
        let top = stack.last_mut().context("an operand is missing");
        match opcode {
            b'.' => return Ok(operands[0].clone()),
            b'(' => marks.push(stack.len()),
            // The protocol and frames; an object's state; a persistent id, which stays as its tuple.
            0x80 => drop(take(input, 1)?),
            0x95 => drop(take(input, 8)?),
            b'b' | b'Q' => {}
            b'N' | 0x88 | 0x89 => stack.push(Object::Other),
            b'G' => stack.push(take(input, 8).map(|_| Object::Other)?),
            b'K' => stack.push(Object::Int(number(input, 1)?)),
            b'M' => stack.push(Object::Int(number(input, 2)?)),
            b'J' => stack.push(Object::Int(number(input, 4)?)),
            0x8a => {
                let bytes = number(input, 1)?;
                stack.push(
                    number(input, bytes)
                        .map(|value| if bytes <= 8 { Object::Int(value) } else { Object::Other })?,
                );
            }
            b'U' | 0x8c => stack.push(text(input, 1)?),
            b'X' | b'T' => stack.push(text(input, 4)?),
            b'c' => stack.push(Object::Text(format!("{}.{}", line(input)?, line(input)?).into())),
            0x93 => stack.push(Object::Text(
                operands.iter().filter_map(Object::text).collect::<Vec<_>>().join(".").into(),
            )),
            b')' | b']' | b'}' | b't' | b'R' | 0x85..=0x87 => stack.push(Object::of(operands)?),
            b'a' | b'e' | b's' | b'u' => top?.extend(operands)?,
            b'q' => drop(memo.insert(number(input, 1)?, top?.clone())),
            b'r' => drop(memo.insert(number(input, 4)?, top?.clone())),
            0x94 => drop(memo.insert(memo.len(), top?.clone())),
            b'h' | b'j' => {
                let key = number(input, if opcode == b'h' { 1 } else { 4 })?;
                stack.push(memo.get(&key).context("a memo is missing")?.clone());
            }
            _ => bail!("it is not a PyTorch state dict: it has the pickle opcode {opcode:#04x}"),
        }
    }
}
