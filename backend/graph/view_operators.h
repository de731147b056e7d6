#pragma once

namespace blindspot {

/// Registers blindspot::read_view and blindspot::write_view, which reach a tensor's elements by the strides that it
/// had when the model was exported, whatever strides it has now.
void registerViewOperators();

} // namespace blindspot
